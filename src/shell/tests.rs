use std::path::{Component, Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::Effect::{Edited, Imported, Replaced, Spelled, Unknown, Untouched};
use super::{Context, Effect, Script};

/// Where every command here starts.
fn root() -> &'static Path {
    Path::new(if cfg!(windows) { "C:\\repo" } else { "/repo" })
}

fn without_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

fn read_with(reader: fn(&str, &Context<'_>) -> Script, text: &str) -> Script {
    let context = Context {
        cwd: root(),
        home: Some(&root().join("home")),
        resolve: &without_dots,
    };
    reader(text, &context)
}

fn parse(text: &str) -> Script {
    read_with(Script::parse, text)
}

/// Checks that each command has `effect` on the file `src/f.py`.
#[track_caller]
fn assert_effect(effect: Effect, commands: &[&str]) {
    let file = root().join("src/f.py");
    let wrong: Vec<(&str, Effect)> = commands
        .iter()
        .map(|&command| (command, parse(command).effect_on(&file)))
        .filter(|&(_, found)| found != effect)
        .collect();
    assert!(wrong.is_empty(), "expected {effect:?}, but: {wrong:#?}");
}

/// Each git command as one line: its folder below the root, its name and its arguments.
fn git_commands(script: &Script) -> Vec<String> {
    let mut lines = Vec::new();
    for command in script.git_commands() {
        let folder = command.folder.strip_prefix(root()).unwrap().display();
        lines.push(format!("{folder}: {} {:?}", command.name, command.args));
    }
    lines
}

#[test]
fn readers_only_read() {
    for command in [
        "grep -rn 'a > b' . | head -20",
        "cd src && ls -la 2>&1; cat f.py 2>/dev/null >&2",
        "sed -n '1,/^wow/p;s/w/e/gi' src/f.py",
        "awk 'NR > 5 { print \"a > b\" }' src/f.py",
        "find . -name '*.py' -exec grep -l x {} \\; | xargs wc -l",
        "git status -s && git --no-pager diff HEAD~1 && git stash list && git branch -a",
        "bash -lc 'rg foo | sort -u'",
        "LC_ALL=C timeout 5 env A=1 /usr/bin/grep x $(git ls-files)",
        "for f in *.py; do echo \"$f\"; [[ -f $f ]] && wc -l $f; done",
        "if [ -f a ]; then command -v jq; fi # rm a",
        "print_it=1; cat <<'END'\nrm -rf src > $(x)\nEND",
    ] {
        assert!(parse(command).only_reads(), "{command}");
    }
}

#[test]
fn a_reader_with_a_writing_option_does_not_only_read() {
    for command in [
        "sort -o a b",
        "uniq a b",
        "find . -delete",
        "find . -exec rm {} +",
        "sed 's/a/b/w out' a",
        "sed -n '/x/w out' a",
        "awk -i inplace 1 a",
        "awk '{ print \"a;\" > \"out\" }' a",
        "git diff --output=a",
        "git branch topic",
        "grep x a > b",
        "echo $(rm a)",
        "echo ${a:-$(rm a)}",
        "cat <<END\n$(rm a)\nEND",
        "diff <(make) a",
        "./test",
    ] {
        assert!(!parse(command).only_reads(), "{command}");
    }
}

#[test]
fn writing_other_files_leaves_a_file_untouched() {
    assert_effect(
        Untouched,
        &[
            "echo x > f.py",
            "sed -i s/a/b/ lib/src/f.py src/f.pyi src/*.rs *.py",
            "(cd src && ls) && rm f.py",
            "cd src | cat; rm f.py",
            "pushd src && popd && rm f.py",
            "cd src && cd - && rm f.py",
            "cp src/f.py g.py",
            "cp a.py src/",
            "cat src/f.py > /tmp/f.py",
            "mkdir -p src && chmod +x src/f.py && git add -A",
            "git checkout -b topic && git reset HEAD",
            "rm 'src/*.py' src/\\*.py",
        ],
    );
}

#[test]
fn text_that_is_spelled_out_is_spelled() {
    assert_effect(
        Spelled,
        &[
            "cat > src/f.py <<'END'\nit's $x\nEND",
            "cd src && echo x >> ./f.py && pytest",
            "cd lib && printf 'x\\n' | sudo tee -a ../src/f.py >/dev/null",
            "dir=src; { echo a; echo b; } > \"${dir}/f.py\"",
            "cat > tmp <<END\nx\nEND\nmv tmp src/f.py",
            "bash -c 'cd src; echo x > f.py'",
            "echo x > ~/../src/f.py",
            "echo x > \"$(pwd)/src/f.py\"",
            "touch src/f.py; echo x >> src/f.py",
        ],
    );
}

#[test]
fn a_change_in_place_is_an_edit() {
    assert_effect(
        Edited,
        &[
            "sed -i s/a/b/ src/f.py && git commit -am x",
            "sed -i '' -e 's/a/b/' -e d src/f.py",
            "sed -Ei.bak s/a/b/ src/*.py",
            "sed -i s/a/b/ src/{f,g}.py",
            "files='a.py src/f.py'; sed -i s/a/b/ $files",
            "for f in a.py src/f.py; do sed -i s/a/b/ \"$f\"; done",
            "for f in src/*.py; do echo x >> \"$f\"; done",
            "perl -0pi -e 's/a/b/' src/f.py",
            "awk -i inplace 1 src/f.py",
            "date >> src/f.py",
            "generate | tee -a src/f.py",
            "sed s/a/b/ src/f.py > tmp && mv tmp src/f.py",
            "t=$(mktemp); { echo x; cat src/f.py; } > $t && cat $t > src/f.py",
            "jq --arg v 1 '.a = $v' src/f.py | sponge src/f.py",
            "sort -o src/f.py src/f.py",
            "python3 - <<'END'\np = 'src/f.py'\ns = open(p).read()\nopen(p, 'w').write(s)\nEND",
            "uv run python -c \"Path('src/f.py').write_text('x')\"",
            "node -e 'fs.writeFileSync(\"src/f.py\", s)'",
            "apply_patch <<'END'\n*** Begin Patch\n*** Update File: src/f.py\n+x\nEND",
        ],
    );
}

#[test]
fn a_programs_output_or_a_removal_replaces_a_file() {
    assert_effect(
        Replaced,
        &[
            "generate > src/f.py 2>&1",
            "generate &> src/f.py",
            "generate | tee src/f.py",
            "generate > tmp && mv tmp src/f.py",
            "cat > src/f.py <<END\n$USER\nEND",
            "rm -rf src",
            "git -C src rm f.py",
            "mv src/f.py g.py",
            "touch src/f.py",
            ": > src/f.py",
        ],
    );
}

#[test]
fn text_from_elsewhere_is_imported() {
    assert_effect(
        Imported,
        &[
            "cp /tmp/a.py src/f.py && sed -i s/a/b/ src/f.py",
            "cp lib/f.py src",
            "cp lib/*.py src/",
            "cp -r template/. .",
            "git mv lib src",
            "cat a.py >> src/f.py",
            "sed -n 1,9p a.py > src/f.py",
            "sed -i '3r a.py' src/f.py",
            "echo \"$(cat a.py)\" > src/f.py",
            "while read l; do echo \"$l\"; done < a.py > src/f.py",
            "git show HEAD~1:src/f.py > src/f.py",
            "curl -sSLo src/f.py https://example.com",
            "git apply fix.patch && make",
            "patch -p1 < fix.patch",
            "rm -r src && tar xzf src.tgz",
            "unzip a.zip",
            "git stash pop",
            "git reset --hard",
            "git checkout -b topic origin/topic",
            "python -c \"shutil.copy('a.py', 'src/f.py')\"",
        ],
    );
}

#[test]
fn doubt_is_unknown() {
    assert_effect(
        Unknown,
        &[
            "pytest src/f.py > log",
            "bash fix.sh src/f.py",
            "git commit -m 'echo x > src/f.py'",
            "git push",
            "echo x > $OUT",
            "cd \"$DIR\" && echo x > src/f.py",
            "if a=1; then f=src/f.py; else f=b; fi; echo x > $f",
            "test -d lib || cd src; rm f.py",
            "f=a; while true; do rm $f; f=src/f.py; done",
            "git ls-files | xargs sed -i s/a/b/",
            "python -c \"print(open('src/f.py').read())\"",
            "python -c \"open('b.py', 'w').write(open('src/f.py').read())\"",
            "grep() { rm a; }; grep x",
            "echo $(rm a; if)",
            "echo 'unclosed > src/f.py",
        ],
    );
}

#[test]
fn a_path_with_brackets_names_itself() {
    let script = parse("echo x >> app/[id]/page.tsx");
    assert_eq!(script.effect_on(&root().join("app/[id]/page.tsx")), Edited);
}

#[test]
fn literal_writes_have_the_text_that_the_file_gets() {
    for (command, text) in [
        ("cat > f <<'A'\n\\it's\n  A\nA b\nA", "\\it's\n  A\nA b\n"),
        ("cat <<A | tee f\n\\$x \\n \"q\"\nA", "$x \\n \"q\"\n"),
        ("cat <<-A > f\n\t a\n\tA", " a\n"),
        ("cat > g <<A; cat > f <<B\na\nA\nb\nB", "b\n"),
        (
            "echo \"a \\\"b\\\" \\$c \\d\" e\\ f > f",
            "a \"b\" $c \\d e f\n",
        ),
        ("echo -ne 'a\\nb' > f", "a\nb"),
        ("echo $'a\\tb' > f", "a\tb\n"),
        ("printf '%s = 100%%\\n' a b >> f", "a = 100%\nb = 100%\n"),
        ("tee f <<< 'é'", "é\n"),
        (
            "x=$(echo \"a\\\"b\" c\\\\d); echo \"$x\" > f",
            "a\"b c\\d\n",
        ),
    ] {
        let last = parse(command).literal_writes().pop();
        assert_eq!(last, Some((root().join("f"), text.to_owned())), "{command}");
    }
}

#[test]
fn a_line_is_held_by_a_command_that_can_write_it() {
    for command in [
        "sed -i '3i\\    x = a \\/ \"b\"' f",
        "cat > $f <<END\n$y\nx = a / \"b\"\nEND",
        "python -c 's += \"\\nx = a / \\\"b\\\"\"'",
        "git apply <<'END'\n@@ -1 +1 @@\n+x = a / \"b\"\nEND",
        "./insert 'x = a / \"b\"'",
    ] {
        assert!(parse(command).holds(b"  x = a / \"b\"\n"), "{command}");
    }
}

#[test]
fn a_pattern_or_a_message_holds_no_line() {
    for command in [
        "grep 'x = 1' f > out; make",
        "echo 'x = 1'; make",
        "sed -n '/x = 1/p' f; make",
        "git commit -m \"$(cat <<'END'\nx = 1\nEND\n)\"",
        "git commit -F - <<END\nx = 1\nEND",
        "gh pr create --body 'x = 1'",
        "patch <<'END'\n x = 1\n+y = 2\nEND",
    ] {
        assert!(!parse(command).holds(b"x = 1\n"), "{command}");
    }
}

#[test]
fn an_editor_mentions_the_whole_words_of_its_script() {
    let script = parse("grep -l other . | xargs sed -i 's/\\(a\\)old/\\1new_name/'");
    let words = ["new_name", "new", "other"];
    let mentioned = words.map(|word| script.editor_mentions(word.as_bytes()));
    assert_eq!(mentioned, [true, false, false]);
}

#[test]
fn git_is_found_where_it_runs_and_nowhere_else() {
    let script = parse(
        "echo 'git push'; cat > doc <<END\ngit reset\nEND\n\
         cd a && A=1 git -c x=y commit -m \"$(cat <<'END'\nIt's (done\nEND\n)\"\n\
         cd ..; ls | sort | head\ngit -C b stash pop > log",
    );
    assert_eq!(
        git_commands(&script),
        [r#"a: commit ["-m", "It's (done"]"#, r#"b: stash ["pop"]"#]
    );
}

#[test]
fn paths_start_with_the_folders_that_are_entered() {
    let expected = ["a", "c", "a/new", "old"].map(|path| root().join(path));
    let paths = parse("cd a && cp ../old new && git -C ../c status").paths();
    assert_eq!(paths, expected);
}

#[test]
fn written_paths_leave_out_what_is_only_read() {
    let paths = parse("cat a > b 2>/dev/null; sed -i d c b").written_paths();
    assert_eq!(paths, [root().join("b"), root().join("c")]);
}

#[test]
fn only_a_command_that_names_its_files_writes_no_others() {
    let commands = ["echo x > a", "rm *.py", "rm $f", "make", "git pull"];
    let found = commands.map(|command| parse(command).may_write_unnamed_files());
    assert_eq!(found, [false, true, true, true, true]);
}

#[test]
fn programs_are_listed_once_without_their_wrappers() {
    let programs = parse("sudo /usr/bin/make | tail; time make; ./x.sh").programs();
    assert_eq!(programs, ["make", "tail", "x.sh"]);
}

#[test]
fn foreign_text_proves_nothing() {
    let script = read_with(Script::foreign, "echo x > f; git checkout f");
    assert_eq!(script.effect_on(&root().join("f")), Unknown);
}

#[test]
fn git_is_found_in_foreign_text() {
    let text = "Set-Location a; Write-Host 'b; git push'; git.exe commit -m \"c; d\"";
    let script = read_with(Script::foreign, text);
    assert_eq!(git_commands(&script), [r#"a: commit ["-m", "c; d"]"#]);
}

#[test]
fn a_tools_input_holds_its_strings() {
    let script = read_with(Script::foreign, r#"{"path":"a/b","text":"f(\"x\");\ny"}"#);
    assert!(script.holds(b"f(\"x\");"));
}

#[test]
fn huge_and_deep_commands_end_as_unknown() {
    let nest = |open: &str, close: &str| format!("{}make{}", open.repeat(3000), close.repeat(3000));
    let commands = [
        nest("( ", " )"),
        nest("echo $(", ")"),
        nest("echo \"$(", ")\""),
        nest("echo ${a:-$(", ")}"),
        nest("if a; then ", "; fi"),
        nest("sudo ", ""),
        nest("eval ", ""),
        nest("a && ", ""),
        nest("a | ", ""),
        nest("[[ ! ", " "),
        format!("a=xx; {} make", "a=$a$a; ".repeat(99)),
        format!(
            "echo x > a; {} make",
            "cat a a > b; cat b b > a; ".repeat(99)
        ),
        format!(
            "{}make{}",
            "for a in 1 2 3 4 5; do ".repeat(12),
            "; done".repeat(12)
        ),
        "a='eval $a'; eval $a".to_owned(),
    ];
    assert_effect(Unknown, &commands.each_ref().map(String::as_str));
}

#[test]
fn a_command_on_which_the_parser_panics_is_unknown() {
    assert_effect(Unknown, &["<<a \\\"<<D\nD\n\u{fffd}"]);
}

fn fragment() -> impl Strategy<Value = &'static str> {
    let fragments = "echo |cat |sed -i |cp |git |cd |python -c |eval |bash -c |printf |for a in |\
                     do |done|if |then |fi|<<A|<<-'A'|\nA\n|\n|;|&&|>|>>|<|(|)|$(|${|}|{|$((|`|\
                     '|\"|\\|$a|a=|é|*|[|]|~|/|..|,| |-|%s";
    prop::sample::select(fragments.split('|').chain(["|"]).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_command_that_only_reads_touches_no_file(
        parts in prop::collection::vec(fragment(), 0..14),
    ) {
        let script = parse(&parts.concat());
        prop_assert!(!script.only_reads() || script.effect_on(&root().join("é")) == Untouched);
    }
}
