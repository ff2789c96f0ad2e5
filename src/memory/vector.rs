//! Compares vectors, which have a signed byte for each dimension.

/// Returns what gives the cosine of the angle between `a` and another vector.
pub(super) fn cosine_with(a: &[u8]) -> impl Fn(&[u8]) -> f64 + Sync {
    let square = dot(a, a);
    move |b| dot(a, b) / (square * dot(b, b)).sqrt().max(1.0)
}

/// In blocks of a known size, for which the compiler finds vector instructions that are over twice
/// as fast.
fn dot(a: &[u8], b: &[u8]) -> f64 {
    let sum = |a: &[u8], b: &[u8]| {
        a.iter()
            .zip(b)
            .map(|(&a, &b)| i32::from(a as i8) * i32::from(b as i8))
            .fold(0, i32::wrapping_add)
    };
    let (a, a_rest) = a.as_chunks::<32>();
    let (b, b_rest) = b.as_chunks::<32>();
    f64::from(
        a.iter()
            .zip(b)
            .map(|(a, b)| sum(a, b))
            .fold(sum(a_rest, b_rest), i32::wrapping_add),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dimension_counts_with_its_sign() {
        let vector = |last: i8| [vec![3; 32], vec![last as u8]].concat();
        assert_eq!(
            cosine_with(&vector(6))(&vector(-6)),
            (32.0 * 9.0 - 36.0) / (32.0 * 9.0 + 36.0)
        );
        assert_eq!(cosine_with(&vector(6))(&[0; 33]), 0.0);
    }
}
