// Names that differ between the styles of --demangle.
mod shop {
    pub struct Till;

    impl Till {
        pub fn ring(&self, _cents: u32) {}
    }

    pub fn wrap<Item>(_item: Item) {}
}

fn main() {
    shop::Till.ring(1);
    shop::wrap('x');
}
