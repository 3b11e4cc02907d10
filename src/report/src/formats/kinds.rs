//! What each kind of finding means, for formats that describe their rules.

const DECLARE: &str = "Undo the change, or declare it in an intent file if it was meant.";

/// Returns what a kind of finding means, and what to do about it.
pub(super) fn explain(kind: &str) -> (&'static str, &'static str) {
    match kind {
        "newly-permitted" => ("Packets that were dropped are now forwarded.", DECLARE),
        "newly-dropped" => ("Packets that were forwarded are now dropped.", DECLARE),
        "sent-elsewhere" => ("Packets now leave by other ports.", DECLARE),
        "rewritten-differently" => ("Packets now leave with other headers.", DECLARE),
        "control-traffic" => ("Other packets now reach the controller or the device itself.", DECLARE),
        "missing-change" => ("A change that the intent file declares was not made.", "Make it, or correct the file."),
        "dead-line" => ("Earlier lines take every packet that this one matches.", "Move the line up, or remove it."),
        "ambiguous-flow" => ("Flows of one priority overlap and act differently.", "Give them different priorities."),
        "undefined-name" => ("A line uses a name that no file defines.", "Define the name, or correct the line."),
        "unused-name" => ("No line uses this definition.", "Apply it, or remove it."),
        "loop" => ("Packets circle between devices.", "Correct one of the routes that the example follows."),
        "black-hole" => {
            ("Packets are sent to a device that has no route for them.", "Add the route, or correct the sender's.")
        }
        "policy" => ("A policy does not hold.", "Correct the lines that the example meets, or the policy."),
        "not-blocked" => ("Packets that should be blocked arrive.", "Filter them on the example's path."),
        "not-delivered" => ("Packets that should arrive do not.", "Correct the last line that the example meets."),
        "undecided" => {
            ("samefate could not decide a part of the question.", "Add what the message asks for, or review the line.")
        }
        _ => ("A finding about the fates of packets.", "Read the result's message."),
    }
}
