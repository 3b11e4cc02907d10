//! Passwords that neighbours must agree on. Only digests of them leave the translator.

use samefate_device::digest::digest;
use samefate_device::link::Secret;

/// What RANCID puts in place of a secret, in a line that it turns into a comment.
pub const REMOVED_SECRET: &str = "<removed>";
/// What `service password-encryption` mixes into a password.
const TYPE_7_PAD: &[u8] = b"dsfd;kfoA,.iyewrkldJKDHSUBsgvca69834ncxv9873254k;fg87";

/// The password in `[0|7] TEXT`. `None` if it is encrypted in a way that only the router can undo.
pub(crate) fn password(text: &str) -> Option<Vec<u8>> {
    match text.trim().split_once(' ') {
        Some(("0", plain)) => Some(plain.into()),
        Some(("6", _)) => None,
        // What isn't a real cipher was put there to hide one, and stands for itself.
        Some(("7", cipher)) => Some(undo_type_7(cipher).unwrap_or_else(|| cipher.into())),
        _ => Some(text.trim().into()),
    }
}

fn undo_type_7(cipher: &str) -> Option<Vec<u8>> {
    let (start, digits) = cipher.split_at_checked(2)?;
    let pad = TYPE_7_PAD.iter().cycle().skip(start.parse().ok()?);
    let byte = |(pair, pad): (&[u8], &u8)| Some(u8::from_str_radix(std::str::from_utf8(pair).ok()?, 16).ok()? ^ pad);
    digits.as_bytes().chunks(2).zip(pad).map(byte).collect()
}

/// The password in `[0|6|7] TEXT`. A backup tool that hides one leaves words in angle brackets.
pub fn read_secret(text: &str) -> Secret {
    let is_removed = text.split_whitespace().any(|word| word.starts_with('<'));
    match password(text) {
        Some(plain) if !is_removed => Secret::Known(digest(plain)),
        _ => Secret::Hidden,
    }
}

pub fn name_digest(name: &str) -> u128 {
    digest(name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_password_is_the_same() {
        for form in ["cisco", "0 cisco", "7 0822455D0A16", "7 02050D480809"] {
            assert_eq!(password(form).as_deref(), Some(&b"cisco"[..]), "{form}");
        }
        assert_eq!(password("6 AbCd"), None);
    }
}
