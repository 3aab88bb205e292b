mod geometry {
    #[inline(never)]
    pub fn relax(turns: u64) {
        let mut cell = 0;
        for turn in 0..turns {
            unsafe { std::ptr::write_volatile(&mut cell, turn) };
        }
    }
}

fn main() {
    geometry::relax(400_000_000 * std::env::args().count() as u64);
}
