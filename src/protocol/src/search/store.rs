//! The states that have been seen, end to end in one vector and numbered in order of arrival.

use hashbrown::HashTable;

pub(crate) type Id = u32;

pub(crate) struct Store {
    width: usize,
    words: Vec<u64>,
    table: HashTable<Id>,
}

#[inline]
fn hash(state: &[u64]) -> u64 {
    // Folding the high half of the product in lets every bit of a word reach every bit of the hash.
    let mix = |sum: u64| {
        let product = u128::from(sum) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    mix(state.iter().fold(0x243f_6a88_85a3_08d3, |sum, word| mix(sum ^ word)))
}

impl Store {
    pub fn new(width: usize) -> Store {
        Store { width, words: Vec::new(), table: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn state(&self, id: Id) -> &[u64] {
        &self.words[id as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn find(&self, state: &[u64]) -> Option<Id> {
        // For a word or two, this is faster than the call to `memcmp` that `==` makes.
        self.table.find(hash(state), |&id| self.state(id).iter().zip(state).all(|(a, b)| a == b)).copied()
    }

    /// Adds a state that is not there yet, and returns its number.
    pub fn add(&mut self, state: &[u64]) -> Id {
        if self.table.len() == self.table.capacity() {
            self.grow();
        }
        let id = self.len() as Id;
        self.words.extend_from_slice(state);
        self.index(id);
        id
    }

    fn index(&mut self, id: Id) {
        let hash_of = |&id: &Id| hash(&self.words[id as usize * self.width..][..self.width]);
        self.table.insert_unique(hash_of(&id), id, hash_of);
    }

    /// Rebuilding from the vector reads it in order, and never holds two tables.
    fn grow(&mut self) {
        let count = self.len();
        self.table = HashTable::new();
        self.table = HashTable::with_capacity((2 * count).max(64));
        (0..count).for_each(|id| self.index(id as Id));
    }

    /// The bytes that the store takes once one more state is added.
    pub fn bytes(&self) -> usize {
        let growth = if self.table.len() == self.table.capacity() { 2 } else { 1 };
        size_of_val(self.words.as_slice()) + growth * self.table.allocation_size()
    }
}
