#![no_main]

/// The fuzzer aborts at any panic. One inside the shell parser's crate is caught where we call it,
/// and the command is then read as unknown.
fn let_the_parser_panic() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map(|place| place.file());
        if !file.is_some_and(|file| file.contains("shuck-parser")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(
    init: let_the_parser_panic(),
    |data: &[u8]| git_agentnote::fuzzing::shell(data)
);
