//! Prints the three matrices of `targets/gpu.mdl`: a line for each later instruction, a figure for each earlier one.

mod tables;

fn main() {
    let family = tables::FAMILY;
    let cpu = family.cpu("SM75").unwrap();
    let classes = ["IADD3", "FFMA", "DFMA", "HFMA2", "HMMA_1688", "HMMA_16816", "IMMA", "MUFU"];
    let opcodes = classes.map(|name| family.opcode(name).unwrap());
    for kind in 0..3 {
        for later in opcodes {
            let distance = |earlier| match kind {
                0 => cpu.read_after_write(earlier, 0, later, 1),
                1 => cpu.write_after_write(earlier, 0, later, 0),
                _ => cpu.write_after_read(earlier, 1, later, 0),
            };
            println!("{:?}", opcodes.map(|earlier| distance(earlier).unwrap().max));
        }
    }
}
