//! Bad models get an error with a place, and never a panic.

use samefate_protocol::{LIBRARY, Limits, Model, Source};

fn error(text: &str) -> String {
    let outcome = Model::new(&Source::new("m", text), &[]).and_then(|model| model.check(&[], &Limits::default()));
    outcome.err().map(|error| error.to_string()).unwrap_or_default()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    let error = error(text);
    assert!(parts.iter().all(|part| error.contains(part)) && error.contains("\n  hint: "), "{error}");
}

#[test]
fn mistakes_in_the_text_have_a_line_and_a_column() {
    assert_says("var x: bool\naction a when x = true {}", &["m:2:17:", "compare with `==`"]);
    assert_says("var x: bool\naction a { x := 1 }", &["m:2:17: expected bool, but this is int"]);
    assert_says("var total: 0..3\naction a { totl := 1 }", &["m:2:12:", "did you mean `total`?"]);
    assert_says("var x: 0..3 = 4", &["m:1:15: 4 is outside 0..3"]);
    assert_says("var x: {a, b}\nvar y: {c}\ninitially x == c", &["m:3:13:", "different types"]);
    assert_says("entity e {\n var x: bool", &["m:2:13: found the end of the file"]);
    assert_says("var x: bool\nproperty p: invariant always x", &["m:2:23:", "every run"]);
    assert_says("var x: bool\nproperty p: every run if x then always x else true", &["m:2:26:", "`implies`"]);
    assert_says("var x: bool\nproperty p: invariant old(x)", &["m:2:23:", "every step"]);
    assert_says("action go {}\nproperty p: every step did(og)", &["m:2:28:", "did you mean `go`?"]);
    assert_says("const N = 1\naction a { N := 2 }", &["m:2:12: only a variable"]);
    assert_says("var x: bool\ninitially x", &["no starting state"]);
    assert_says("import \"aodv-rule\"", &["m:1:8:", "did you mean `aodv-rules`?"]);
}

#[test]
fn a_line_that_starts_no_declaration_is_not_repeated() {
    for text in ["enable password Zq9Xw7Kp", "! Zq9Xw7Kp", "var x: bool\nZq9Xw7Kp"] {
        assert_says(text, &["no declaration starts here"]);
        assert!(!error(text).contains("Zq9Xw7Kp"), "{text}");
    }
    assert_says("acton a {}", &["found `acton`", "| acton a {}"]);
}

#[test]
fn mistakes_while_running_have_a_trace() {
    let counting = |body: &str| {
        format!(
            "var x: 0..2 var y: 0..9? var a: array[0..1] of bool\naction up when x < 2 {{ x := x + 1 }}\naction bad when x == 2 {{ {body} }}"
        )
    };
    assert_says(&counting("x := x + 1"), &["m:3:33: 3 is outside 0..2, in bad", "2  up     x = 2"]);
    assert_says(&counting("y := 1 / (x - 2)"), &["m:3:33: division by zero", "2  up"]);
    assert_says(&counting("y := x * 9223372036854775807"), &["m:3:33: this overflows", "2  up"]);
    assert_says(&counting("a[x] := true"), &["m:3:28: 2 is outside 0..1"]);
    assert_says(&counting("x := y"), &["m:3:31: this is `none`"]);
    assert_eq!(error(&counting("if x == 0 { y := 1 / 0 }")), "");
}

#[test]
fn limits_are_refused_by_name() {
    for deep in ["(", "not ", "1 + ", "- ", "[", "if true then 1 else ", "f("] {
        assert_says(&format!("const N = {}1", deep.repeat(50_000)), &["nested more than 100 deep"]);
    }
    assert_says(&format!("action a {{ {} }}", "if true { ".repeat(5_000)), &["nested more than 100 deep"]);
    assert_says("function f(n: int) = f(n + 1)\nconst N = f(0)", &["more than 1000 levels"]);
    assert_says("var x: array[0..999] of array[0..999] of bool", &["more than 65536 values"]);
    assert_says("action a(i in 0..999, j in 0..999) {}", &["more than 100000 instances"]);
    assert_says("var x: array[1..30] of bool = any", &["more than 16777216 starting states"]);
    assert_says(
        "var x: 0..1 function f(n: int) = if n == 0 then x else f(n - 1) * f(n - 1)\ninitially f(60) == 0",
        &["too large"],
    );
}

#[test]
fn damaged_models_never_panic() {
    let mut rng = fastrand::Rng::with_seed(3);
    let models = ["washer", "wear", "ring", "olsr-wrap", "olsr-relay"]
        .map(|name| LIBRARY.iter().find(|entry| entry.name == name).unwrap());
    let mut accepted = 0;
    for _ in 0..2000 {
        let code = rng.choice(&models).unwrap().text.lines().filter(|line| !line.contains(['#', '"']));
        let mut words: Vec<&str> = code.flat_map(str::split_whitespace).collect();
        let (at, other) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
        words[at] = rng.choice([other, other, "none", "any", "0", "-1", "[1]", "\u{e9}", ""]).unwrap();
        let text = words
            .join(" ")
            .replace(" invariant ", " property a: invariant ")
            .replace(" reachable ", " property b: reachable ");
        let limits = Limits { states: Some(500), ..Limits::default() };
        accepted +=
            usize::from(Model::new(&Source::new("m", text), &[]).and_then(|model| model.check(&[], &limits)).is_ok());
    }
    assert!((20..1900).contains(&accepted), "{accepted}");
}
