//! The public API of the `samefate` crate.

use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};

use samefate::{Cancellation, Code, Error, Options, Report, Snapshot, Verdict};

use crate::sandbox::*;

fn open(name: &str) -> Snapshot {
    Snapshot::open(format!("{}/../../testdata/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Asks a question as it is, then cancelled, and then with a new cancellation.
fn assert_cancelling_prevents(proof: Verdict, mut options: Options, ask: impl Fn(&Options) -> Result<Report, Error>) {
    assert_eq!(ask(&options).unwrap().verdict(), Some(proof));
    let cancellation = options.cancellation.clone();
    std::thread::spawn(move || cancellation.cancel()).join().unwrap();
    match ask(&options) {
        Ok(report) => assert_eq!(report.verdict(), Some(Verdict::Inconclusive), "{report}"),
        Err(error) => assert_eq!((error.code(), error.is_limit()), (Code::Limit, true), "{error}"),
    }
    options.cancellation = Cancellation::default();
    assert_eq!(ask(&options).unwrap().verdict(), Some(proof));
}

#[test]
fn a_cancelled_diff_proves_nothing() {
    let (router, flows) = (open("migration/ios"), open("migration/openflow"));
    let mut options = Options::default();
    options.ignore = vec!["control,fragments".into()];
    assert_cancelling_prevents(Verdict::Equivalent, options, |options| samefate::diff(&router, &flows, options));
}

#[test]
fn a_cancelled_reach_proves_nothing() {
    let network = open("triangle");
    let mut options = Options::default();
    (options.packets, options.failures) = (Some("udp,tp_dst=53".into()), Some("1".into()));
    let reach = |options: &Options| samefate::reach(&network, "R3:Gi0/0", Some("R1:Gi0/0"), options);
    assert_cancelling_prevents(Verdict::Holds, options, reach);
}

#[test]
fn a_cancelled_check_proves_nothing() {
    let router = open("migration/ios");
    assert_cancelling_prevents(Verdict::Holds, Options::default(), |options| samefate::check(&router, options));
}

#[test]
fn an_error_has_the_code_of_its_kind() {
    let sandbox = Sandbox::new(&[("r", CONFIG)]);
    assert_eq!(Snapshot::open(sandbox.path().join("absent")).unwrap_err().code(), Code::Io);
    let router = Snapshot::open(sandbox.path().join("r")).unwrap();
    let code = |at, packet| samefate::trace(&router, at, packet, &Options::default()).unwrap_err().code();
    assert_eq!(code("Gi0/7", "tcp"), Code::UndefinedName);
    assert_eq!(code("Gi0/0", "tcp,nonsense=1"), Code::Syntax);
}

/// This test fails by not compiling.
#[test]
fn the_public_types_keep_their_traits() {
    fn is_plain_value<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
    fn prints<T: Display>() {}
    fn is_error<T: std::error::Error>() {}
    is_plain_value::<(Snapshot, Options, Report, Verdict, Error, Code, Cancellation)>();
    prints::<Report>();
    is_error::<Error>();
}
