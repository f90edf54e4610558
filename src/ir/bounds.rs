//! What can be told of an integer expression's values without computing them, which may spare indices
//! their check.

use super::{DType, Function, Kind, LoopPart, Node, Operation};

/// The least and the greatest value that there may be.
type Range = [i128; 2];

/// Only this many nodes are looked at, so that a call takes constant time.
const MOST_NODES: u32 = 32;

/// No element of an integer expression is greater.
pub(super) fn greatest(node: &Node) -> i128 {
    Search { nodes_left: MOST_NODES }.range(node)[1]
}

struct Search {
    nodes_left: u32,
}

impl Search {
    fn range(&mut self, node: &Node) -> Range {
        // Arithmetic that may leave its type wraps, and may then give anything.
        let all = node.dtype.bounds();
        self.try_range(node).filter(|own| all[0] <= own[0] && own[1] <= all[1]).unwrap_or(all)
    }

    fn try_range(&mut self, node: &Node) -> Option<Range> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        let (operation, operands) = match &node.kind {
            Kind::Constant(bits) => {
                let spare = 128 - 8 * node.dtype.size();
                let bits = u128::from_le_bytes(*bits) << spare;
                let is_signed = node.dtype.bounds()[0] < 0;
                return Some(
                    [if is_signed { bits as i128 >> spare } else { (bits >> spare) as i128 }; 2],
                );
            }
            Kind::Leaf(leaf) => {
                // What the storage knows is true of a view only until that moves out.
                let greatest = leaf.storage.greatest().filter(|_| leaf.moved.get().is_none())?;
                return Some([0, greatest.into()]);
            }
            Kind::Kept { value, .. } => return Some(self.range(&value.lock().clone())),
            Kind::Checked { indices, .. } => return Some(self.range(indices)),
            Kind::Compute(operation, operands) => (operation, operands),
            Kind::Invalid(_) => return None,
        };
        match *operation {
            Operation::Position => Some([0, node.shape.len() as i128 - 1]),
            Operation::View(_) | Operation::Flatten | Operation::Take { .. } => {
                Some(self.range(&operands[0]))
            }
            Operation::Reduce { reducer, folded, .. } if reducer.finds_position() => {
                let len: usize =
                    folded.iter().map(|axis| operands[0].shape.axis_len(axis)).product();
                Some([0, len as i128 - 1])
            }
            Operation::Loop { part: LoopPart::Step, .. } => {
                Some([0, self.range(&operands[0])[1] - 1])
            }
            Operation::Apply(Function::Cast) if operands[0].dtype.is_float() => {
                // The cast saturates, and NaN gives 0.
                let [least, greatest] = node.dtype.bounds();
                Some([least, (self.ceiling(&operands[0])? as i128).clamp(0, greatest)])
            }
            Operation::Apply(Function::Cast) if operands[0].dtype == DType::Bool => Some([0, 1]),
            Operation::Apply(Function::Integers) => {
                Some([0, self.range(&operands[3])[1] - 1]).filter(|range| range[1] >= 0)
            }
            Operation::Apply(Function::IfElse) => {
                let [a, b] = [1, 2].map(|n| self.range(&operands[n]));
                Some([a[0].min(b[0]), a[1].max(b[1])])
            }
            Operation::Apply(function) if operands.iter().all(|x| x.dtype.is_integer()) => {
                of_function(function, &Vec::from_iter(operands.iter().map(|x| self.range(x))))
            }
            _ => None,
        }
    }

    /// Each element of a real expression is at most this, or NaN.
    fn ceiling(&mut self, node: &Node) -> Option<f64> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        let (operation, operands) = match &node.kind {
            Kind::Constant(bits) => return Some(node.dtype.decode(u128::from_le_bytes(*bits)).re),
            Kind::Compute(operation, operands) => (operation, operands),
            _ => return None,
        };
        match operation {
            Operation::View(_) | Operation::Flatten => self.ceiling(&operands[0]),
            Operation::Apply(Function::Floor) => self.ceiling(&operands[0]),
            Operation::Apply(
                Function::Ceil | Function::Round | Function::RoundTiesEven | Function::Trunc,
            ) => self.ceiling(&operands[0]).map(f64::ceil),
            Operation::Apply(Function::Clamp) => self.ceiling(&operands[2]),
            Operation::Apply(Function::Minimum) => {
                operands.iter().rev().filter_map(|x| self.ceiling(x)).reduce(f64::min)
            }
            _ => None,
        }
    }
}

fn of_function(function: Function, operands: &[Range]) -> Option<Range> {
    Some(match (function, operands) {
        (Function::Cast, &[x]) => x,
        (Function::Add, &[a, b]) => [a[0] + b[0], a[1] + b[1]],
        (Function::Sub, &[a, b]) => [a[0] - b[1], a[1] - b[0]],
        (Function::Mul, &[a, b]) if a[0] >= 0 && b[0] >= 0 => {
            [a[0].checked_mul(b[0])?, a[1].checked_mul(b[1])?]
        }
        (Function::Div, &[a, b]) if a[0] >= 0 && b[0] > 0 => [a[0] / b[1], a[1] / b[0]],
        (Function::Rem, &[a, b]) if a[0] >= 0 && b[0] > 0 => [0, b[1] - 1],
        (Function::RemEuclid, &[_, b]) if b[0] > 0 => [0, b[1] - 1],
        (Function::Bitand, &[a, b]) => {
            [0, [a, b].iter().filter(|x| x[0] >= 0).map(|x| x[1]).min()?]
        }
        (Function::Minimum, &[a, b]) => [a[0].min(b[0]), a[1].min(b[1])],
        (Function::Maximum, &[a, b]) => [a[0].max(b[0]), a[1].max(b[1])],
        (Function::Clamp, &[x, low, high]) => [0, 1].map(|end| x[end].max(low[end]).min(high[end])),
        _ => return None,
    })
}
