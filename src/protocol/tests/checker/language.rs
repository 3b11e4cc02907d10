//! What the constructs mean.

use samefate_protocol::{Limits, Model, Source};

use crate::{actions, expect, written};

#[test]
fn channels_keep_order_and_lose_what_does_not_fit() {
    let model = written(
        "var queue: channel[2] of 1..3  var sent: 0..3  var got: 0..999
         action put when sent < 3 { sent := sent + 1  send sent on queue }
         action get receives it from queue { got := 10 * got + it }
         property all: reachable got == 123
         property overflow: reachable got == 12 and sent == 3 and empty(queue)
         property reordered: reachable got == 21
         property peek: invariant full(queue) implies len(queue) == 2 and head(queue) < 3
         property taken: complete and sent == 1 leadsto got > 0
         property third: complete and sent == 3 leadsto got mod 10 == 3",
    );
    expect(&model, "all overflow !reordered peek taken !third");
}

#[test]
fn indices_and_arguments_are_read_before_anything_is_written() {
    let model = written(
        "type Pair = record { a: 0..2, b: 0..2 }
         var pair: Pair = Pair(a: 1, b: 2)  var cells: array[0..2] of 0..2  var done: bool
         procedure put(value: 0..2) { cells[cells[0]] := 1  pair.a := 0  cells[2] := value }
         action go when not done { pair := Pair(a: pair.b, b: pair.a)  put(pair.a)  done := true }
         property right: invariant done implies pair == Pair(a: 0, b: 1) and cells == [1, 0, 2]",
    );
    assert_eq!(expect(&model, "right").states, 2);
}

#[test]
fn starting_values_can_be_free_and_constrained() {
    let text = "var x: -1..1? = any  var on: set of {p, q} = any  initially on[p] or on[q]
                property lost: reachable x == none and not on[p]
                property live: strongly connected";
    assert_eq!(expect(&written(text), "lost !live").states, 4 * 3);
}

#[test]
fn a_state_may_take_several_words() {
    let text = "var big: array[1..5] of -2000000000..2000000000 = -7
                action bump(i in 1..5) when big[i] == -7 { big[i] := 2000000000 }
                property rises: every step forall i in 1..5: big[i] > old(big[i]) implies did(bump(i))
                property ends: no deadlock
                property floor: invariant -7 / 2 == -4 and -7 mod 2 == 1";
    let outcome = expect(&written(text), "rises !ends floor");
    assert_eq!((outcome.states, outcome.transitions), (32, 80));
}

#[test]
fn a_state_that_only_a_fault_leaves_is_not_recoverable() {
    let text = "var up: bool = true  fault action flip { up := not up }  property back: recoverable to up";
    assert_eq!(actions(&expect(&written(text), "!back")), ["flip"]);
}

#[test]
fn files_import_each_other_once_however_they_are_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::create_dir(path("lib")).unwrap();
    std::fs::write(path("lib/types.model"), "\u{feff}# Caf\u{e9}\r\ntype Small = 0..2\r\n").unwrap();
    std::fs::write(path("lib/count.model"), "import \"types.model\" var x: Small = any").unwrap();
    std::fs::write(path("main.model"), "import \"lib/count.model\" import \"./lib/types.model\"").unwrap();
    let open = || Model::new(&Source::open(path("main.model").to_str().unwrap()).unwrap(), &[]);
    assert_eq!(open().unwrap().check(&[], &Limits::default()).unwrap().states, 3);

    std::fs::write(path("lib/types.model"), "\nimport \"../main.model\"").unwrap();
    let error = open().err().unwrap().to_string();
    assert!(error.contains("types.model:2:8: `../main.model` ends up importing itself"), "{error}");
}
