//! A libFuzzer target: no text may panic the compiler or an emitter. `run` builds and starts it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    // An import would read whichever of this machine's files the mutated text names.
    let text = text.replace("import", "//");
    if let Ok(model) = mdlc::Compiler::new().compile_str("fuzz.mdl", &text) {
        std::hint::black_box((model.warnings(), model.to_json(), model.to_rust()));
        let _ = model.to_c("t_");
        let _ = model.to_tablegen(&mdlc::TableGenOptions::default().standalone(true));
    }
});
