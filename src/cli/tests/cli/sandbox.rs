//! A temporary folder to write snapshots into and run the binary in.

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_samefate");
pub const CONFIG: &str = include_str!("../../../../testdata/migration/ios/running-config.txt");
pub const ARP: &str = include_str!("../../../../testdata/migration/ios/arp.txt");
pub const FLOWS: &str = include_str!("../../../../testdata/migration/openflow/flows.txt");
pub const DRAFT: &str = include_str!("../../../../testdata/migration/openflow-draft/flows.txt");

/// The sample config with more lines at its end.
pub fn config_with(lines: &str) -> String {
    CONFIG.replace("\nend", &format!("\n{lines}\nend"))
}

/// Puts an entry at the top of the sample's access list.
pub fn with_entry(config: &str, entry: &str) -> String {
    config.replace(" deny ip 10.", &format!(" {entry}\n deny ip 10."))
}

pub fn config_of(hostname: &str) -> String {
    CONFIG.replace("branch", hostname)
}

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(files: &[(&str, &str)]) -> Sandbox {
        let sandbox = Sandbox(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    /// The files `a` and `b`.
    pub fn pair(before: &str, after: &str) -> Sandbox {
        Sandbox::new(&[("a", before), ("b", after)])
    }

    /// The sample router in the folder `a`, and these flows in the file `b`.
    pub fn migration(flows: &str) -> Sandbox {
        Sandbox::new(&[("a/config", CONFIG), ("a/arp", ARP), ("b", flows)])
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    /// The arguments are split as a shell would.
    pub fn run(&self, arguments: &str) -> Run {
        self.run_on_threads(arguments, 2)
    }

    pub fn run_on_threads(&self, arguments: &str, threads: usize) -> Run {
        self.output(Command::new(BINARY).args(shlex::split(arguments).unwrap()), threads)
    }

    /// With the binary on the path.
    pub fn shell(&self, script: &str) -> Run {
        let folder = std::path::Path::new(BINARY).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        self.output(Command::new("sh").args(["-c", script]).env("PATH", path), 2)
    }

    fn output(&self, command: &mut Command, threads: usize) -> Run {
        // Inside a git hook, these would point git at the real repository.
        let inherited = std::env::vars_os().map(|it| it.0).filter(|name| name.to_string_lossy().starts_with("GIT_"));
        let output = inherited
            .fold(command, Command::env_remove)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("NO_COLOR", "1")])
            .env("RAYON_NUM_THREADS", threads.to_string())
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self, arguments: &str, status: i32) -> Value {
        let run = self.run(&format!("{arguments} --format json"));
        assert_eq!(run.status, Some(status), "{arguments}\n{}{}", run.stdout, run.stderr);
        let document: Value = serde_json::from_str(&run.stdout).unwrap();
        let command = arguments.split(' ').next().unwrap();
        assert_eq!(crate::validate::faults(command, &document), [""; 0], "against schemas/{command}.schema.json");
        document
    }

    /// Compares `a` with `b`, and checks both the verdict and its exit status.
    #[track_caller]
    pub fn diff(&self, flags: &str, verdict: &str) -> Value {
        let status = match verdict {
            "equivalent" => 0,
            "different" => 1,
            _ => 3,
        };
        let report = self.json(&format!("diff a b {flags}"), status);
        assert_eq!(report["verdict"], verdict);
        report
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, causes: &[&str]) {
        let run = self.run(arguments);
        assert_eq!((run.status, run.stdout.as_str()), (Some(2), ""), "{arguments}\n{}", run.stderr);
        causes.iter().for_each(|cause| assert!(run.stderr.contains(cause), "no `{cause}` in: {}", run.stderr));
    }
}

/// The value of one key in each element of an array.
pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
