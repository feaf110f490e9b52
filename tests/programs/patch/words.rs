// Threads, iterators, trait objects and a caught panic.
use std::collections::BTreeMap;
use std::{panic, thread};

#[inline(never)]
fn count_words(text: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
    counts
}

#[inline(never)]
fn checked_half(number: usize) -> usize {
    if number % 2 == 1 {
        panic!("odd");
    }
    number / 2
}

fn main() {
    panic::set_hook(Box::new(|_| println!("a panic")));
    let workers: Vec<_> = (1..=3)
        .map(|times| thread::spawn(move || count_words(&"to be or not to be ".repeat(times))))
        .collect();
    for worker in workers {
        let counts = worker.join().unwrap();
        let half = panic::catch_unwind(|| checked_half(counts["OR"]));
        println!("{:?} {:?}", counts, half.ok());
    }
}
