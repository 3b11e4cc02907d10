//! A flow's tests at a quarter of their size, since a switch stays in memory beside its pipeline.

use samefate_hsa::{Field, FieldSet, Pattern, Test};

/// 32 bits of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Word {
    field: Field,
    shift: u8,
    value: u32,
    mask: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PackedTests(Box<[Word]>);

impl PackedTests {
    /// The tests must be bit patterns, one per field.
    pub fn new(tests: &[Test]) -> PackedTests {
        let words = tests.iter().flat_map(|test| {
            let (field, (value, mask)) = (test.field(), bits(test));
            let word = move |shift| Word { field, shift, value: (value >> shift) as u32, mask: (mask >> shift) as u32 };
            (0..field.width()).step_by(32).map(word).filter(|word| word.mask != 0)
        });
        let mut packed = Vec::with_capacity(words.clone().count());
        packed.extend(words);
        PackedTests(packed.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = Test> {
        self.0.chunk_by(|a, b| a.field == b.field).map(|words| {
            let join = |part: fn(&Word) -> u32| words.iter().map(|word| u128::from(part(word)) << word.shift).sum();
            Test::masked(words[0].field, join(|word| word.value), join(|word| word.mask))
        })
    }

    /// The value that the flow asks of a field of at most 32 bits.
    pub fn value(&self, field: Field) -> Option<u32> {
        self.0.iter().find(|word| word.field == field).map(|word| word.value)
    }

    /// Whether no bit is asked to be both set and clear.
    pub fn overlaps(&self, other: &PackedTests) -> bool {
        let clash =
            |a: &Word, b: &Word| (a.field, a.shift) == (b.field, b.shift) && (a.value ^ b.value) & a.mask & b.mask != 0;
        !self.0.iter().any(|ours| other.0.iter().any(|theirs| clash(ours, theirs)))
    }

    pub fn fields(&self) -> FieldSet {
        self.0.iter().map(|word| word.field).collect()
    }
}

/// The value and the mask of a bit pattern.
pub fn bits(test: &Test) -> (u128, u128) {
    match test.pattern() {
        Pattern::Bits { value, mask } => (value, mask),
        Pattern::Range { .. } => (0, 0),
    }
}
