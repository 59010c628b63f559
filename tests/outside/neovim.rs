//! Drives `mdlc lsp` with a real editor.

use crate::common::{Sandbox, repo, succeed};
use libtest_mimic::Trial;
use std::process::Command;

const DESCRIPTION: &str = "\
phases { E[1..4] }
cpu Toy { func_unit Alu alu(); }
func_unit Alu() { subunit mul(); }
subunit mul() {{ /* é𝄞 */ def(E3, $dst); use(E1, $src); }}
register_class R { r[0..3] }
instruction MUL(R dst(O), R src(I)) { subunit(mul); }
";

pub fn trials() -> Vec<Trial> {
    vec![crate::trial("neovim::a_renamed_operand_is_shown_and_fixed", &["nvim"], || {
        let folder = Sandbox::new();
        let file = folder.write("toy.mdl", DESCRIPTION);
        let mut editor = Command::new("nvim");
        editor.args(["--headless", "--clean", "-n", "-S"]).arg(repo("tests/outside/neovim.lua")).arg(file);
        succeed(editor.env("MDLC", env!("CARGO_BIN_EXE_mdlc")).env("XDG_CACHE_HOME", folder.path("cache")));
        assert_eq!(folder.read("toy.mdl"), DESCRIPTION.replace("dst", "dest"));
    })]
}
