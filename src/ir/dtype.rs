//! Element types at run time.

use num_complex::Complex64;

/// An element type. Users cannot name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DType {
    F32,
    F64,
    C32,
    C64,
    U8,
    I32,
    U32,
    I64,
    U64,
    Bool,
}

impl DType {
    pub(crate) fn size(self) -> usize {
        match self {
            Self::U8 | Self::Bool => 1,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::C32 | Self::I64 | Self::U64 => 8,
            Self::C64 => 16,
        }
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.real(), Self::F32 | Self::F64)
    }

    /// The type of each part of a complex number; any other type is its own.
    pub(crate) fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    pub(crate) fn complex(self) -> Self {
        match self {
            Self::F32 => Self::C32,
            Self::F64 => Self::C64,
            other => other,
        }
    }

    /// The type of a sum or product of many: integers widen to 64 bits.
    pub(crate) fn total(self) -> Self {
        match self {
            Self::I32 => Self::I64,
            Self::U8 | Self::U32 => Self::U64,
            other => other,
        }
    }

    /// The type that holds every magnitude of this one, even that of the least integer.
    pub(crate) fn magnitude(self) -> Self {
        match self {
            Self::I32 => Self::U32,
            Self::I64 => Self::U64,
            other => other.real(),
        }
    }

    /// How the type lies in memory and in kernel arguments, where OpenCL has no `bool`.
    pub(crate) fn stored(self) -> Self {
        if self == Self::Bool { Self::U8 } else { self }
    }

    /// A signed type for positions below `len`, with room to add or subtract two of them.
    pub(crate) fn index_for(len: usize) -> Self {
        if len < 1 << 30 { Self::I32 } else { Self::I64 }
    }

    /// The least and greatest values of an integer type.
    pub(crate) fn bounds(self) -> [i128; 2] {
        let count = 1 << (8 * self.size());
        let least = if matches!(self, Self::I32 | Self::I64) { -count / 2 } else { 0 };
        [least, least + count - 1]
    }

    /// The bits of `value` as this type.
    pub(crate) fn encode(self, value: f64) -> u128 {
        match self.real() {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits().into(),
            _ => value as i64 as u128,
        }
    }

    /// The value that these bits of a floating type hold.
    pub(crate) fn decode(self, bits: u128) -> Complex64 {
        let part = |n: u32| match self.real() {
            Self::F32 => f32::from_bits((bits >> (32 * n)) as u32).into(),
            _ => f64::from_bits((bits >> (64 * n)) as u64),
        };
        Complex64::new(part(0), part(1))
    }
}
