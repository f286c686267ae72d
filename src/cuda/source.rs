//! The little that is changed in PTX before the driver reads it. Lines keep their numbers.

use super::driver::Version;

/// The driver stops at a NUL, and refuses any character outside ASCII, even in a comment.
pub fn in_ascii(text: &str) -> String {
    let plain = |character: char| match character {
        '\r' => '\n',
        '\0' | '\u{80}'.. => ' ',
        _ => character,
    };
    text.replace("\r\n", "\n").chars().map(plain).collect()
}

/// Whether a kernel takes a pointer to shared memory, as OpenCL's do. Callers give it as an offset,
/// which only a translation can turn into an address.
pub fn has_shared_pointer(text: &str) -> bool {
    text.split(".ptr").skip(1).any(|rest| rest.trim_start().starts_with(".shared"))
}

/// The newest PTX that a driver reads.
pub fn newest_isa(Version { major, minor }: Version) -> Version {
    // CUDA 12.6 brought no new PTX.
    Version { major: major - 4, minor: minor - u32::from(major == 12 && minor >= 6) }
}

/// `None` unless the text asks for something newer than `newest`.
pub fn lower_version(text: &str, newest: Version) -> Option<String> {
    let directive = skip_blanks(text).strip_prefix(".version").map(skip_blanks)?;
    let rest = directive.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let (major, minor) = directive[..directive.len() - rest.len()].split_once('.')?;
    let asked = Version { major: major.parse().ok()?, minor: minor.parse().ok()? };
    (asked > newest).then(|| format!("{}{newest}{rest}", &text[..text.len() - directive.len()]))
}

/// Skips comments too.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

/// The offset in `text` of the first line that a log of the driver's names.
pub fn first_logged_offset(text: &str, log: &str) -> Option<usize> {
    let (number, _) = log.split_once(", line ")?.1.split_once(';')?;
    let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
    let mut starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1));
    starts.nth(number.parse::<usize>().ok()?.checked_sub(1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_has_its_ptx() {
        let isa = |(major, minor)| newest_isa(Version { major, minor }).to_string();
        let drivers = [(12, 0), (12, 5), (12, 6), (12, 7), (12, 8), (12, 9), (13, 0), (13, 2)];
        assert_eq!(drivers.map(isa), ["8.0", "8.5", "8.5", "8.6", "8.7", "8.8", "9.0", "9.2"]);
    }

    #[test]
    fn only_the_directive_is_lowered() {
        let lower = |text| lower_version(text, Version { major: 8, minor: 4 });
        let lowered = lower("// .version 9.9\n/* */.version\t9.2\n.target sm_75");
        assert_eq!(lowered.unwrap(), "// .version 9.9\n/* */.version\t8.4\n.target sm_75");
        assert_eq!(lower(".version 8.4\n"), None);
    }

    #[test]
    fn a_log_leads_to_its_line() {
        let log = "ptxas application ptx input, line 3; error   : Unknown symbol";
        assert_eq!(first_logged_offset("a\r\nb\rc\n", log), Some(5));
        assert_eq!(first_logged_offset("a", "ptxas fatal"), None);
    }
}
