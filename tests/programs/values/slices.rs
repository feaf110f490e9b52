#[inline(never)]
fn scale(count: i32, factor: f64, flag: bool) -> i64 {
    if flag { (count as f64 * factor) as i64 } else { 0 }
}

#[inline(never)]
fn after_slice(numbers: &[u8], last: u16) -> usize {
    numbers.len() + last as usize
}

fn main() {
    let one = std::env::args().count();
    println!("{} {}", scale(-4 * one as i32, 2.5, one == 1), after_slice(&[1, 2, 3][one..], 9));
}
