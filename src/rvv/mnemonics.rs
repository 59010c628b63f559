//! Tells an instruction's name from a macro's.

use crate::id::Set;
use std::sync::LazyLock;

/// The mnemonics of the ratified extensions that have no dot, with the assembler's pseudo-instructions.
const UNDOTTED: &str = "
    add addi addiw addw addi16sp addi4spn sub subw neg negw and andi or ori xor xori not lui auipc li mv nop
    sll slli slliw sllw srl srli srliw srlw sra srai sraiw sraw slli64 srli64 srai64
    slt slti sltiu sltu sltz sgt sgtu sgtz seqz snez la lla lga
    lb lbu lh lhu lw lwu ld sb sh sw sd lwsp ldsp swsp sdsp
    flh flw fld flq fsh fsw fsd fsq flwsp fldsp fswsp fsdsp
    beq bne blt bltu bge bgeu bgt bgtu ble bleu beqz bnez bltz bgez bgtz blez j jal jalr jr jump call tail ret
    mul mulh mulhsu mulhu mulw div divu divuw divw rem remu remuw remw
    csrr csrw csrs csrc csrwi csrsi csrci csrrw csrrs csrrc csrrwi csrrsi csrrci
    frcsr frflags frrm frsr fscsr fsflags fsflagsi fsrm fsrmi fssr
    rdcycle rdcycleh rdinstret rdinstreth rdtime rdtimeh
    ecall ebreak scall sbreak fence pause unimp wfi mret sret dret mnret sctrclr lpad sspush sspopchk ssrdp
    sh1add sh2add sh3add andn orn xnor clz clzw ctz ctzw cpop cpopw max maxu min minu rev8 brev8
    rol rolw ror rori roriw rorw bclr bclri bext bexti binv binvi bset bseti clmul clmulh clmulr
    pack packh packw zip unzip xperm4 xperm8 sm3p0 sm3p1 sm4ed sm4ks
    vsetvl vsetvli vsetivli";

pub fn is_known(mnemonic: &str) -> bool {
    static KNOWN: LazyLock<Set<&str>> = LazyLock::new(|| UNDOTTED.split_whitespace().collect());
    let is_cipher = ["aes32", "aes64", "sha256", "sha512"].iter().any(|family| mnemonic.starts_with(family));
    !mnemonic.contains('_') && (mnemonic.contains('.') || is_cipher || KNOWN.contains(mnemonic))
}
