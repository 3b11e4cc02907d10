//! The `samefate` command. Its code is in the library, so that what only it needs can stay private.

fn main() -> std::process::ExitCode {
    samefate::main()
}
