//! Runs the examples of `README.md` and `docs/*.md`, and follows their links.
//! `docs/architecture.md` gives the tags of the fenced blocks.

mod common;

use common::{Sandbox, descriptions, mdlc, repo, run};
use libtest_mimic::{Arguments, Failed, Trial};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use snapbox::IntoData;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

type Outcome = Result<(), String>;

fn main() -> ExitCode {
    let files = repo("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = files.map(|name| format!("docs/{}", name.display())).collect();
    names.retain(|name| name.ends_with(".md"));
    names.push("README.md".into());
    names.sort();
    let checks = [("examples", check_examples as fn(&str) -> _), ("links", check_links)];
    let trials = names.iter().flat_map(|name| {
        checks.map(|(kind, check)| {
            let name = name.clone();
            Trial::test(format!("{kind} of {name}"), move || check(&name))
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

#[derive(Default)]
struct Page {
    blocks: Vec<Block>,
    /// Each with its line.
    links: Vec<(usize, String)>,
    anchors: Vec<String>,
}

struct Block {
    line: usize,
    info: String,
    text: String,
}

impl Page {
    fn read(path: &Path) -> Page {
        let source = fs::read_to_string(path).unwrap();
        let (mut page, mut text) = (Page::default(), String::new());
        let mut info = String::new();
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let line = || source[..range.start].matches('\n').count() + 1;
            match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    info = if let CodeBlockKind::Fenced(info) = kind {
                        info.into_string()
                    } else {
                        String::new()
                    };
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((line(), dest_url.into_string()))
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { line: line(), info: info.clone(), text: text.clone() })
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                _ => {}
            }
        }
        page
    }
}

/// The name that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// Fails with every fault of a page, each given with its line.
fn verdict(name: &str, faults: impl Iterator<Item = (usize, String)>) -> Result<(), Failed> {
    let faults: Vec<_> = faults.map(|(line, fault)| format!("{name}:{line}: {fault}")).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

fn check_links(name: &str) -> Result<(), Failed> {
    let here = repo(name);
    let resolves = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { here.clone() } else { here.parent().unwrap().join(file) };
        target.exists() && (anchor.is_empty() || Page::read(&target).anchors.iter().any(|own| own == anchor))
    };
    let broken =
        Page::read(&here).links.into_iter().filter(|(_, link)| !link.contains("://") && !resolves(link));
    verdict(name, broken.map(|(line, link)| (line, format!("`{link}` leads nowhere"))))
}

fn check_examples(name: &str) -> Result<(), Failed> {
    let folder = Sandbox::new();
    for path in descriptions("targets").into_iter().chain([repo("targets/loops.s")]) {
        folder.write(path.strip_prefix(repo("")).unwrap().to_str().unwrap(), fs::read(&path).unwrap());
    }
    let blocks = Page::read(&repo(name)).blocks;
    verdict(name, blocks.iter().filter_map(|block| Some((block.line, run_block(block, &folder).err()?))))
}

fn run_block(Block { info, text, .. }: &Block, folder: &Sandbox) -> Outcome {
    let tags: Vec<_> = info.split_whitespace().collect();
    if let Some(file) = tags.iter().find_map(|tag| tag.strip_prefix("file=")) {
        folder.write(file, text);
        return Ok(());
    }
    match tags[..] {
        ["mdl"] => must_succeed(mdlc().arg("check").arg(folder.write("_example.mdl", text)), folder),
        ["console"] => run_console(text, false, folder),
        ["console", "fails"] => run_console(text, true, folder),
        ["rust", "run"] => {
            let program = folder.path(&format!("_example{}", std::env::consts::EXE_SUFFIX));
            let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
            rustc.arg("--edition=2024").arg(folder.write("_example.rs", text)).arg("-o").arg(&program);
            must_succeed(&mut rustc, folder)?;
            must_succeed(&mut Command::new(program), folder)
        }
        ["mdl", "fragment"] | ["rust"] => Ok(()),
        ["mdl" | "console" | "rust", ..] => Err(format!("`{info}` is not a known kind of block")),
        _ => Ok(()),
    }
}

fn must_succeed(command: &mut Command, folder: &Sandbox) -> Outcome {
    let run = run(command.current_dir(folder.path("")));
    if run.status == 0 { Ok(()) } else { Err(format!("status {}\n{}{}", run.status, run.stdout, run.stderr)) }
}

fn run_console(text: &str, should_fail: bool, folder: &Sandbox) -> Outcome {
    let mut failed = false;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let expected: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("$ "))).collect();
        let words =
            line.strip_prefix("$ ").and_then(shlex::split).ok_or(format!("`{line}` is no command"))?;
        if let ["sed", "-i", script, file] = words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            let ["s", old, new, ""] = script.split('/').collect::<Vec<_>>()[..] else {
                return Err(format!("`{line}` is not plain"));
            };
            folder.write(file, folder.read(file).replace(old, new));
        }
        if words.first().is_none_or(|program| program != "mdlc") {
            continue;
        }
        // One file takes both streams, so that they interleave as on a terminal.
        let screen = fs::File::create(folder.path("_screen")).unwrap();
        let mut command = mdlc();
        command.args(&words[1..]).current_dir(folder.path("")).env("NO_COLOR", "1");
        let status = run(command.stdout(screen.try_clone().unwrap()).stderr(screen)).status;
        let printed = folder.read("_screen");
        if !(status == 0 || should_fail && matches!(status, 1 | 2)) {
            return Err(format!("`{line}` ended with status {status}\n{printed}"));
        }
        failed |= status != 0;
        let [printed, expected] =
            [printed, expected.join("\n")].map(|text| format!("{}\n", text.trim_end()).into_data());
        snapbox::Assert::new().try_eq(Some(&line), printed, expected).map_err(|error| error.to_string())?;
    }
    if failed == should_fail { Ok(()) } else { Err("every command succeeded".into()) }
}
