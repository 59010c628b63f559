//! `mdlc fmt`, completions and man pages.

use crate::common::{Sandbox, descriptions, repo, targets};

fn formatted(text: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", text);
    let run = sandbox.mdlc("fmt a.mdl");
    assert_eq!(run.status, 0, "{run:?}");
    sandbox.read("a.mdl")
}

#[test]
fn white_space_takes_the_one_style() {
    let messy = "\n\nphases{E [ 1 .. 4 ]}   \n\n\n\ncpu Toy ( \"toy\" ){ // why  \n\tresource bits : 4 ;\nfunc_unit Alu < 2 >a()->s1|s2;\n   }\n\
                 subunit s:\"ADD\"(){ {Toy :def(E1+ - 1*{$ n},$ d , bits : 2);\nuse(E1,$a)from x,y(- 1);/* two\n   lines */} }";
    let tidy = "phases { E[1..4] }\n\ncpu Toy(\"toy\") { // why\n  resource bits:4;\n  func_unit Alu<2> a() -> s1 | s2;\n}\n\
                subunit s : \"ADD\" () {{ Toy: def(E1 + -1 * {$n}, $d, bits:2);\n    use(E1, $a) from x, y (-1); /* two\n   lines */ }}\n";
    assert_eq!(formatted(messy), tidy);
    assert_eq!(formatted(&messy.replace('\n', "\r\n")), tidy.replace('\n', "\r\n"));
}

#[test]
fn loops_and_formulas_take_it_too() {
    let messy = "const L=[ ( a,1 ),(b ,2) ];\ncpu B:A{\nfor n,k in L if k>=2{\noverride X_${n}except Y{def(E1+max( k,2 )*3,$d);}\n}\n}";
    let tidy = "const L = [(a, 1), (b, 2)];\ncpu B : A {\n  for n, k in L if k >= 2 {\n    \
                override X_${n} except Y { def(E1 + max(k, 2) * 3, $d); }\n  }\n}\n";
    assert_eq!([formatted(&messy.replace("}except", "} except")), formatted(tidy)], [tidy; 2]);
}

#[test]
fn a_comment_of_several_lines_moves_as_a_whole() {
    let messy = "cpu A {\n      /* one\n       * two */\n    issue a;  // three\n              // four\n    // five\n}\n";
    let tidy = "cpu A {\n  /* one\n   * two */\n  issue a;  // three\n            // four\n  // five\n}\n";
    assert_eq!([formatted(messy), formatted(tidy)], [tidy; 2]);
}

#[test]
fn folders_are_searched_and_a_missing_file_stops_nothing() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("deep/er")).unwrap();
    ["deep/er/a.mdl", "deep/a.txt"].iter().for_each(|name| _ = sandbox.write(name, "\nfamily A;\n"));
    let run = sandbox.mdlc("fmt --check --message-format json deep");
    assert!(run.status == 1 && run.stderr.contains("\"unformatted\""), "{run:?}");
    assert_eq!(sandbox.mdlc("fmt missing.mdl deep").status, 2);
    assert_eq!(
        ["deep/er/a.mdl", "deep/a.txt"].map(|name| sandbox.read(name)),
        ["family A;\n", "\nfamily A;\n"]
    );
}

#[test]
fn only_white_space_changes_and_only_once() {
    let solid = |text: &str| text.split_whitespace().collect::<String>();
    let mut checked = 0;
    for path in targets().into_iter().chain(descriptions(repo("tests/cases"))) {
        let (sandbox, Ok(text)) = (Sandbox::new(), std::fs::read_to_string(&path)) else { continue };
        sandbox.write("old.mdl", &text);
        // Those with an error or an import have nothing to compare.
        if sandbox.mdlc("diff old.mdl old.mdl").status != 0 {
            continue;
        }
        let once = formatted(&text.replace("\n  ", "\n\t").replace("; ", ";  "));
        assert_eq!((solid(&once), &formatted(&once)), (solid(&text), &once), "{path:?}");
        sandbox.write("new.mdl", &once);
        assert_eq!(sandbox.mdlc("diff old.mdl new.mdl").status, 0, "{path:?}");
        checked += 1;
    }
    assert!(checked >= 10, "only {checked} files compiled");
}

#[test]
fn the_targets_are_formatted() {
    for path in targets() {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(formatted(&text) == text, "run `mdlc fmt` on {path:?}");
    }
}

#[test]
fn check_and_syntax_errors_leave_files_alone() {
    let sandbox = Sandbox::new();
    for (text, command, said) in
        [("family  A;\n", "fmt --check a.mdl", "a.mdl:1:8"), ("cpu  A {", "fmt a.mdl", "error[syntax")]
    {
        sandbox.write("a.mdl", text);
        let run = sandbox.mdlc(command);
        assert!(run.status == 1 && run.stderr.contains(said) && sandbox.read("a.mdl") == text, "{run:?}");
    }
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let sandbox = Sandbox::new();
    assert!(sandbox.mdlc("completions bash").stdout.contains("--deny-warnings"));
    assert!(sandbox.mdlc("completions bash").stdout.contains("renamed-operand"));
    assert!(sandbox.mdlc("man").stdout.contains("mdlc\\-compile(1)"));
    assert!(sandbox.mdlc("man compile").stdout.contains("\\-\\-emit"));
    assert!(sandbox.mdlc("man compil").stderr.contains("`compile`"));
}

#[test]
fn overlap_clauses_and_out_of_order_facts() {
    let messy = "register X [0..3]{W[0..3]} ,\nP{X0,X1};\nregister  constant Z ;\n\
                 instruction I(R d(O),...(O)){effects ( load,store );tied (d,a . b);clears(d);}\n\
                 cpu C{\nretire < 4,96 >;load_queue < 8 >;store_queue  U;\nregister_file F < 48 >{\nrename R (2),\nZ;\n\
                 eliminate < 2 >R;\n}\nidiom zero (a,b)I,\nJ if P;\n}\n";
    let tidy = "\
register X[0..3] { W[0..3] },
    P { X0, X1 };
register constant Z;
instruction I(R d(O), ...(O)) { effects(load, store); tied(d, a.b); clears(d); }
cpu C {
  retire<4, 96>; load_queue<8>; store_queue U;
  register_file F<48> {
    rename R(2),
        Z;
    eliminate<2> R;
  }
  idiom zero(a, b) I,
      J if P;
}
";
    assert_eq!([formatted(messy), formatted(tidy)], [tidy; 2]);
}
