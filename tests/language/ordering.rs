//! Write-after-write and write-after-read distances.

use super::*;
use mdlc::Value::Virtual;

fn waw(m: &Compiled, first: &str, second: &str) -> u32 {
    m.cpu("C").write_after_write(m.opcode(first), 0, m.opcode(second), 0).unwrap().max
}

fn war(m: &Compiled, reader: &str, writer: &str) -> u32 {
    m.cpu("C").write_after_read(m.opcode(reader), 1, m.opcode(writer), 0).unwrap().max
}

/// Each instruction has a subunit of its own name.
fn machine(parts: &str, instructions: &[(&str, &str)]) -> Compiled {
    let one = |(name, rules): &(&str, &str)| {
        format!(
            "subunit {name}() {{{{ {rules} }}}} instruction {name}({THREE_REGISTERS}) {{ subunit({name}); }}"
        )
    };
    let instructions: String = instructions.iter().map(one).collect();
    compile(&format!("unprotected phases n {{ N[0..9] }} cpu C {{ {parts} }} {instructions}"))
}

#[test]
fn protected_phases_keep_llvms_distances() {
    let instructions = [
        ("Div", "def(E6, $d); use(E5, $a); fus(A, 1);"),
        ("Mul", "def(E4, $d); fus(B, 1);"),
        ("Cmov", "def(E1, $d); predicate(E1, $b); fus(B, 1);"),
    ];
    let pairs = [("Div", "Mul"), ("Mul", "Div"), ("Mul", "Cmov")];
    for (buffer, distances) in [(0, [1, 1, 1]), (1, [1, 1, 1]), (2, [1, 0, 4])] {
        let m = machine(
            &format!("reorder_buffer<{buffer}>; func_unit A<0> a(); func_unit B b();"),
            &instructions,
        );
        assert_eq!(pairs.map(|(first, second)| waw(&m, first, second)), distances, "{buffer}");
        assert_eq!(war(&m, "Div", "Cmov"), 0);
        let reads_its_result = m.opcode("Cmov").with(&[Virtual(1), Virtual(1)]);
        let distance = m.cpu("C").write_after_write(m.opcode("Mul"), 0, reads_its_result, 0).unwrap();
        assert_eq!(distance.max, distances[1]);
    }
}

#[test]
fn unprotected_phases_are_kept_in_order_by_distance() {
    let m = machine(
        "func_unit A a(); func_unit B b(); forward B -> A(2); forward A -> B(5);",
        &[
            ("Long", "def(N4[2,2], $d); use(N1, $a); use(N5, $a); fus(A, 1);"),
            ("Short", "def(E2, $d); def(E3, $d); fus(B, 1);"),
            ("Clobber", "kill(N8, $d); fus(A, 1);"),
        ],
    );
    assert_eq!([waw(&m, "Long", "Short"), waw(&m, "Short", "Long"), waw(&m, "Clobber", "Long")], [5, 0, 5]);
    assert_eq!([war(&m, "Long", "Short"), war(&m, "Long", "Long"), war(&m, "Long", "Clobber")], [5, 1, 0]);
}
