// expect: panics::guarded=6 panics::guarded>panics::middle=6 panics::middle>panics::fail=6
// expect: panics::middle>panics::release=6 panics::after=6
use std::panic;

struct Held(u32);

impl Drop for Held {
    fn drop(&mut self) {
        release(self.0);
    }
}

#[inline(never)]
fn release(value: u32) {
    println!("release {}", value);
}

#[inline(never)]
fn fail(value: u32) -> u32 {
    if value % 2 == 1 {
        panic!("odd");
    }
    value
}

#[inline(never)]
fn middle(value: u32) -> u32 {
    let _held = Held(value);
    fail(value) + 1
}

#[inline(never)]
fn guarded(value: u32) -> u32 {
    panic::catch_unwind(|| middle(value)).unwrap_or(100)
}

#[inline(never)]
fn after(value: u32) {
    println!("got {}", value);
}

fn main() {
    panic::set_hook(Box::new(|_| println!("panic")));
    for value in 0..4 {
        after(guarded(value));
    }
    std::thread::spawn(|| (4..6).for_each(|value| after(guarded(value)))).join().unwrap();
    panic!("last");
}
