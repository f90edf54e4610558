//! The ways to fold many values into one.

use super::DType;

/// Each has a `start`, `add`, `merge` and `finish` in `kernels/reducers.cl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    Sum,
    Product,
    /// The sum of the products of two operands, by `fma`.
    Dot,
    Mean,
    Min,
    Max,
    /// The bits that are set in any element.
    Or,
    ArgMin,
    ArgMax,
    /// The root of the sum of squares over the divisor.
    Norm,
    Var,
    Std,
    /// The same two, with the mean as a second operand.
    VarAbout,
    StdAbout,
}

impl Reducer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Product => "product",
            Self::Dot => "dot",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
            Self::Or => "or",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
            Self::Norm => "norm",
            Self::Var => "var",
            Self::Std => "std",
            Self::VarAbout => "var_about",
            Self::StdAbout => "std_about",
        }
    }

    /// The values that it takes in for each element.
    pub fn operands(self) -> usize {
        let has_two = matches!(self, Self::Dot | Self::VarAbout | Self::StdAbout);
        1 + usize::from(has_two || self.finds_position())
    }

    /// The one that gives the same result from a known mean, if there is one.
    pub fn about_mean(self) -> Option<Self> {
        match self {
            Self::Var => Some(Self::VarAbout),
            Self::Std => Some(Self::StdAbout),
            _ => None,
        }
    }

    /// The one that joins the results for equal parts into the result for the whole, if there is one.
    pub fn over_parts(self) -> Option<Self> {
        match self {
            Self::Dot => Some(Self::Sum),
            Self::Sum | Self::Mean | Self::Min | Self::Max => Some(self),
            _ => None,
        }
    }

    pub fn finds_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// The fields of the running state, for elements of type `element` and positions of `index`.
    pub fn fields(self, element: DType, index: DType) -> Vec<(&'static str, DType)> {
        let names: &[&str] = match self {
            Self::Product if element.is_float() => {
                let exponent = if element.real() == DType::F32 { DType::I32 } else { DType::I64 };
                return vec![("value", element), ("exponent", exponent)];
            }
            Self::Sum | Self::Product | Self::Dot | Self::Min | Self::Max | Self::Or => &["value"],
            Self::ArgMin | Self::ArgMax => return vec![("value", element), ("index", index)],
            Self::Mean => &["value", "large"],
            Self::Norm => &["small", "medium", "large"],
            Self::VarAbout | Self::StdAbout => &["count", "excess", "small", "medium", "large"],
            Self::Var | Self::Std => {
                &["count", "centre", "excess", "large_excess", "small", "medium", "large"]
            }
        };
        names.iter().map(|&name| (name, element)).collect()
    }

    /// The size of one lane's state, with padding.
    pub fn state_bytes(self, element: DType, index: DType) -> usize {
        let fields = self.fields(element, index);
        let widest = fields.iter().map(|field| field.1.real().size()).max().unwrap_or(1);
        fields.iter().map(|field| field.1.size()).sum::<usize>().next_multiple_of(widest)
    }

    /// The result for no elements, if there is one.
    pub fn of_nothing(self, divisor: usize) -> Option<f64> {
        match self {
            Self::Sum | Self::Dot | Self::Or => Some(0.0),
            Self::Product => Some(1.0),
            Self::Norm if divisor > 0 => Some(0.0),
            Self::Mean | Self::Norm | Self::Var | Self::Std | Self::VarAbout | Self::StdAbout => {
                Some(f64::NAN)
            }
            Self::Min | Self::Max | Self::ArgMin | Self::ArgMax => None,
        }
    }
}
