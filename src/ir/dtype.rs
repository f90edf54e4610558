//! The table of element types, and those types at run time.

use num_complex::Complex64;

/// Passes the table of element types to a macro.
///
/// A row is the type's variant of [`DType`], its Rust type, its [`Class`], and the OpenCL type that
/// holds it, or each of its parts, in a register. All else about a type follows from those.
macro_rules! element_table {
    ($callback:ident) => {
        $callback! {
            F32: f32, Real, "float";
            F64: f64, Real, "double";
            C32: num_complex::Complex32, Complex, "float";
            C64: num_complex::Complex64, Complex, "double";
            U8: u8, Unsigned, "uchar";
            U16: u16, Unsigned, "ushort";
            U32: u32, Unsigned, "uint";
            U64: u64, Unsigned, "ulong";
            I8: i8, Signed, "char";
            I16: i16, Signed, "short";
            I32: i32, Signed, "int";
            I64: i64, Signed, "long";
            F16: half::f16, Half, "ushort";
            // In a register, a `bool` is the result of comparing `int`s.
            Bool: bool, Mask, "int";
        }
    };
}
pub(crate) use element_table;

/// What kind of values a type holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Real,
    Complex,
    Signed,
    Unsigned,
    Mask,
    /// Floating, but only for storage.
    Half,
}

macro_rules! define_dtype {
    ($($dtype:ident: $type:ty, $class:ident, $register:literal;)*) => {
        /// An element type. Users cannot name it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum DType { $($dtype),* }

        impl DType {
            const ALL: &[Self] = &[$(Self::$dtype),*];

            pub(crate) fn size(self) -> usize {
                match self { $(Self::$dtype => size_of::<$type>()),* }
            }

            pub(crate) fn class(self) -> Class {
                match self { $(Self::$dtype => Class::$class),* }
            }

            /// The OpenCL type of one part of a value in a register.
            pub(crate) fn register(self) -> &'static str {
                match self { $(Self::$dtype => $register),* }
            }
        }
    };
}
element_table!(define_dtype);

impl DType {
    pub(crate) fn of(class: Class, size: usize) -> Self {
        let found = Self::ALL.iter().find(|dtype| (dtype.class(), dtype.size()) == (class, size));
        *found.expect("the table has a type of this class and size")
    }

    pub(crate) fn is_complex(self) -> bool {
        self.class() == Class::Complex
    }

    /// Whether it is real or complex, and has arithmetic.
    pub(crate) fn is_float(self) -> bool {
        matches!(self.class(), Class::Real | Class::Complex)
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    /// The type of each part of a complex number; any other type is its own.
    pub(crate) fn real(self) -> Self {
        if self.is_complex() { Self::of(Class::Real, self.size() / 2) } else { self }
    }

    pub(crate) fn complex(self) -> Self {
        if self.class() == Class::Real { Self::of(Class::Complex, 2 * self.size()) } else { self }
    }

    /// The type of a sum or product of many: integers widen to 64 bits.
    pub(crate) fn total(self) -> Self {
        if self.is_integer() { Self::of(self.class(), 8) } else { self }
    }

    /// The type that holds every magnitude of this one, even that of the least integer.
    pub(crate) fn magnitude(self) -> Self {
        if self.is_integer() { Self::of(Class::Unsigned, self.size()) } else { self.real() }
    }

    /// How the type lies in memory and in kernel arguments, where OpenCL has no `bool`.
    pub(crate) fn stored(self) -> Self {
        if self == Self::Bool { Self::U8 } else { self }
    }

    /// The type in which its values are compared or converted.
    pub(crate) fn computed(self) -> Self {
        if self == Self::F16 { Self::F32 } else { self }
    }

    /// The type of comparing two values of this one in a kernel: a signed integer of a register's size.
    pub(crate) fn comparison(self) -> Self {
        if self == Self::Bool { Self::I32 } else { Self::of(Class::Signed, self.real().size()) }
    }

    /// A signed type for positions below `len`, with room to add or subtract two of them.
    pub(crate) fn index_for(len: usize) -> Self {
        if len < 1 << 30 { Self::I32 } else { Self::I64 }
    }

    /// The least and greatest values of an integer type.
    pub(crate) fn bounds(self) -> [i128; 2] {
        let count = 1 << (8 * self.size());
        let least = if self.class() == Class::Signed { -count / 2 } else { 0 };
        [least, least + count - 1]
    }

    /// The bits of `value` as this type.
    pub(crate) fn encode(self, value: f64) -> u128 {
        match self.class() {
            Class::Real | Class::Complex if self.real() == Self::F32 => {
                (value as f32).to_bits().into()
            }
            Class::Real | Class::Complex => value.to_bits().into(),
            Class::Half => half::f16::from_f64(value).to_bits().into(),
            Class::Signed | Class::Unsigned | Class::Mask => value as i64 as u128,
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
