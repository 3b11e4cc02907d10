//! The lines of a log that are neither commands to the device nor their output.

use crate::words::{after, has_word, is_just, starts_with_any};

/// From `ssh`, `telnet`, PuTTY and `script`, and the device's login.
const STARTS: &str = "=~=~=~=~=~=~=~=~=~=~=~= putty log, script started on, script done on, login as:, username:, \
    user access verification, using username, using keyboard-interactive authentication., \
    keyboard-interactive authentication prompts, end of keyboard-interactive prompts, escape character is, \
    connection closed by";

/// Whether the line is part of logging in or out.
pub fn is_login(line: &str) -> bool {
    // The rows of a large route table take this path.
    if line.split_whitespace().next().is_some_and(|code| code.len() <= 2 && code != "|") {
        return false;
    }
    starts_with_any(line, STARTS) || asks_for_password(line) || is_hang_up(line) || is_idle_shell(line)
}

/// `Password:`, `| Password:` or `ann@r1's password:`.
fn asks_for_password(line: &str) -> bool {
    let asked = line.split_once(' ').filter(|(who, _)| *who == "|" || who.contains('@'));
    is_just(asked.map_or(line, |(_, rest)| rest), "password:")
}

/// `Connection to r1 closed by remote host.`
fn is_hang_up(line: &str) -> bool {
    let rest = after(line.trim_start_matches('['), "connection to");
    rest.and_then(|rest| rest.split_whitespace().nth(1)).is_some_and(|state| state.starts_with("closed"))
}

/// `ann@jump:~$ ssh r1`. Any other command may have picked or changed the lines under it, so it is kept.
fn is_idle_shell(line: &str) -> bool {
    let Some((prompt, command)) = line.split_once(['$', '#']) else { return false };
    let is_prompt = prompt.split(' ').next().is_some_and(|user| user.contains('@')) && prompt.contains([':', ']']);
    let only_connects =
        starts_with_any(command, "ssh, telnet") && !command.contains(['|', '"', '\'']) && !has_word(command, "sh[ow]");
    is_prompt && (command.is_empty() || is_just(command, "exit") || only_connects)
}

/// `*Mar  1 00:01:02: %SYS-5-CONFIG_I: ...`, which a console prints among any output.
pub fn is_log_message(line: &str) -> bool {
    let is_tag = |tag: &str| {
        let has_severity = tag.split('-').any(|part| part.len() == 1 && part.parse::<u8>().is_ok());
        tag.starts_with('%') && tag.ends_with(':') && has_severity
    };
    let is_stamp = |part: &&str| part.len() <= 4 || part.contains(':');
    line.contains('%') && line.split_whitespace().take_while(is_stamp).any(is_tag)
}
