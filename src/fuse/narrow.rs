//! Computing only the part of a job's results that is read, such as every eighth of a convolution's.

use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::stage::Request;
use crate::ir::Affine;
use crate::loops::shared::Part;
use crate::shape::PerAxis;
use num_integer::gcd;

impl Lowering<'_> {
    /// The smallest evenly spaced part of a vertex that serves all requests, and those requests as indices
    /// into it. `None` if that is all of the vertex, or cannot be told.
    pub fn narrowed(&self, id: u32, requests: &[Request]) -> Option<(Part, Vec<Request>)> {
        let whole = Part::whole(self.dims(id));
        let mut indices = (requests.iter().map(|request| self.plain_indices(id, request)))
            .collect::<Option<Vec<_>>>()?;
        let mut part = whole;
        for axis in 0..whole.dims.len() {
            let (mut low, mut high, mut step) = (i64::MAX, 0, 0);
            for (request, own) in requests.iter().zip(&indices) {
                let [first, last] = own[axis].span(&self.body_of(request).dims);
                (low, high) = (low.min(first), high.max(last));
                let distances =
                    own[axis].steps.into_iter().chain([own[axis].offset - indices[0][axis].offset]);
                step = distances.fold(step, gcd);
            }
            let step = step.max(1);
            for index in indices.iter_mut().map(|own| &mut own[axis]) {
                *index = Affine {
                    offset: (index.offset - low) / step,
                    steps: index.steps.map(|own| own / step),
                };
            }
            (part.starts[axis], part.steps[axis]) = (low as usize, step as usize);
            part.dims[axis] = ((high - low) / step) as usize + 1;
        }
        let within = |(request, indices): (&Request, _)| Request {
            lookup: Lookup::at(indices),
            ..request.clone()
        };
        (part.dims != whole.dims)
            .then(|| (part, requests.iter().zip(indices).map(within).collect()))
    }

    /// A request's index along each axis, unless one is computed. The body's axes of length 1 get no steps.
    fn plain_indices(&self, id: u32, request: &Request) -> Option<PerAxis<Affine>> {
        let own = self.body_of(request).dims;
        let plain = |index: &Linear| {
            let step = |axis: usize| {
                if own.get(axis).is_some_and(|&len| len > 1) { index.affine.steps[axis] } else { 0 }
            };
            index
                .terms
                .is_empty()
                .then(|| Affine { steps: std::array::from_fn(step), ..index.affine })
        };
        match &request.lookup {
            Lookup::Anywhere => None,
            Lookup::Indices(indices) => indices.iter().map(plain).collect(),
            Lookup::Flat(position) => position.split_without_division(&self.dims(id), &own),
        }
    }
}
