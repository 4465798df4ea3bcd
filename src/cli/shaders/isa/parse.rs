//! Splits a listing into instructions. RADV and `rga` both print LLVM's syntax.

use std::ops::Range;

/// The hardware encodes `vcc` and `exec` as scalar operands with these numbers.
pub const VCC: u32 = 106;
pub const EXEC: u32 = 126;

/// One instruction of a listing, with the labels that stand before it.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub labels: Vec<String>,
    pub text: String,
    /// The mnemonic is empty if the disassembler failed on this instruction.
    pub mnemonic: String,
    /// The size of the instruction, counted from the encoding in the listing's comment. It is 0 if there is none.
    pub bytes: usize,
}

/// A mnemonic with its operands. A dual-issue instruction holds two operations, and any other holds one.
pub struct Operation<'a> {
    pub mnemonic: &'a str,
    pub operands: Vec<Operand<'a>>,
    text: &'a str,
}

/// One operand, with the vector or scalar registers that it names.
pub struct Operand<'a> {
    pub text: &'a str,
    /// There are several ranges for an image address whose registers are not consecutive.
    pub vector: Vec<Range<u32>>,
    pub scalar: Option<Range<u32>>,
}

pub fn lines(listing: &str) -> Vec<Line> {
    let (mut lines, mut labels) = (Vec::<Line>::new(), Vec::new());
    for line in listing.lines().take_while(|line| !line.starts_with("/* constant data")) {
        let (code, comment) = line.split_once("//").or(line.split_once(';')).unwrap_or((line, ""));
        let code = code.trim();
        let is_word = |it: &&str| it.len() == 8 && u32::from_str_radix(it, 16).is_ok();
        let first = code.split_whitespace().next().unwrap_or_default();
        let is_mnemonic = is_mnemonic(first) && !code.contains(" + ");
        if let Some(label) = code.strip_suffix(':').filter(|label| !label.contains(' ')) {
            labels.push(label.to_owned());
        } else if let Some(times) = code.strip_prefix("(then repeated ") {
            let times = times.trim_end_matches(" times)").parse().unwrap_or(0);
            let last = Line { labels: Vec::new(), ..lines.last().cloned().unwrap_or_default() };
            lines.extend(std::iter::repeat_n(last, times));
        } else if first != "s_code_end" && (is_mnemonic || is_undecoded(code)) {
            lines.push(Line {
                labels: std::mem::take(&mut labels),
                text: code.split_whitespace().collect::<Vec<_>>().join(" "),
                mnemonic: if is_mnemonic { first.into() } else { String::new() },
                bytes: 4 * comment.split_whitespace().filter(is_word).count(),
            });
        }
    }
    lines
}

fn is_mnemonic(word: &str) -> bool {
    const KINDS: [&str; 12] = [
        "s", "v", "ds", "lds", "buffer", "tbuffer", "image", "flat", "global", "scratch", "exp",
        "export",
    ];
    word.len() > 1 && KINDS.contains(&word.split('_').next().unwrap_or_default())
}

/// Tells whether the disassembler failed. Mesa describes some encodings that LLVM rejects, as in "integer addition + clamp".
fn is_undecoded(code: &str) -> bool {
    code == "(invalid instruction)" || code.contains(" + ")
}

impl Line {
    pub fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        self.text.split(" :: ").filter(|_| !self.mnemonic.is_empty()).map(|text| {
            let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
            Operation { mnemonic, operands: split(rest).map(Operand::new).collect(), text: rest }
        })
    }
}

/// Splits operands at the commas that no bracket encloses.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from(matches!(c, '[' | '(')) - i32::from(matches!(c, ']' | ')'));
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty())
}

impl Operation<'_> {
    /// Returns the text after `name:`. The text is empty for a modifier that is a bare flag.
    pub fn modifier(&self, name: &str) -> Option<&str> {
        self.text.split(' ').find_map(|word| {
            let (key, value) = word.split_once(':').unwrap_or((word, ""));
            (key == name).then_some(value)
        })
    }

    /// Tells whether an entry is 1 in a list such as `op_sel:[0,1,0]`.
    pub fn selects(&self, name: &str, index: usize) -> bool {
        let list = self.modifier(name).unwrap_or_default().trim_matches(['[', ']']);
        list.split(',').nth(index) == Some("1")
    }
}

impl<'a> Operand<'a> {
    fn new(text: &'a str) -> Self {
        let mut operand = Self { text, vector: Vec::new(), scalar: None };
        // Signs, bars and brackets are skipped, because they don't change which register an operand is.
        for word in text.split([' ', ',', '-', '|', '(', ')', '.']) {
            let word = word.trim_start_matches('[');
            operand.vector.extend(registers(word, 'v'));
            operand.scalar = operand.scalar.or(match word {
                "vcc" => Some(VCC..VCC + 2),
                "vcc_lo" => Some(VCC..VCC + 1),
                "exec" => Some(EXEC..EXEC + 2),
                "exec_lo" => Some(EXEC..EXEC + 1),
                _ => registers(word, 's'),
            });
        }
        operand
    }
}

/// Parses a register such as `v3`, or a range such as `v[4:7]`. `file` is the letter of the register file.
fn registers(word: &str, file: char) -> Option<Range<u32>> {
    let numbers = word.strip_prefix(file)?.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(first.parse::<u8>().ok()?.into()..u32::from(last.parse::<u8>().ok()?) + 1)
}
