//! Computing only the part of a job's results that is read, such as every eighth of a convolution's.

use super::lookup::{Linear, Lookup};
use super::lowering::Lowering;
use super::stage::{Request, Site};
use crate::loops::shared::Part;
use num_integer::gcd;

impl Lowering<'_> {
    /// The smallest evenly spaced part of a vertex that serves all requests, and those requests as indices
    /// into it. `None` if that is all of the vertex, or cannot be told.
    pub fn narrowed(&self, id: u32, requests: &[Request]) -> Option<(Part, Vec<Request>)> {
        let whole = Part::whole(self.dims(id));
        let indices = requests.iter().map(|request| self.each_index(id, request));
        let (mut indices, mut part) = (indices.collect::<Option<Vec<_>>>()?, whole);
        for axis in 0..whole.dims.len() {
            let (mut low, mut high, mut step) = (i64::MAX, 0, 0);
            for (request, own) in requests.iter().zip(&indices) {
                let Linear { affine, terms } = &own[axis];
                let [first, last] = self.span(request.site, &own[axis]);
                (low, high) = (low.min(first), high.max(last));
                let from_others = affine.offset - indices[0][axis].affine.offset;
                step = terms
                    .iter()
                    .map(|term| term.1)
                    .chain(affine.steps)
                    .chain([from_others])
                    .fold(step, gcd);
            }
            let step = step.max(1);
            for Linear { affine, terms } in indices.iter_mut().map(|own| &mut own[axis]) {
                affine.offset -= low;
                let factors = terms.iter_mut().map(|term| &mut term.1);
                factors
                    .chain(&mut affine.steps)
                    .chain([&mut affine.offset])
                    .for_each(|factor| *factor /= step);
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

    /// A request's index along each axis, unless that takes a division. What cannot move gets no step, since
    /// that could be of any size.
    fn each_index(&self, id: u32, request: &Request) -> Option<Vec<Linear>> {
        let (own, dims) = (self.body_of(request).dims, self.dims(id));
        let mut indices = match &request.lookup {
            Lookup::Anywhere => return None,
            Lookup::Indices(indices) => indices.to_vec(),
            Lookup::Flat(position) if dims.len() == 1 => vec![(**position).clone()],
            Lookup::Flat(position) => position
                .split_without_division(&dims, &own)?
                .into_iter()
                .map(Linear::from)
                .collect(),
        };
        for Linear { affine, terms } in &mut indices {
            own.iter()
                .zip(&mut affine.steps)
                .filter(|axis| *axis.0 == 1)
                .for_each(|axis| *axis.1 = 0);
            terms.iter_mut().filter(|term| self.bound(term.0) == 1).for_each(|term| term.1 = 0);
        }
        Some(indices)
    }

    /// The lowest and the highest value that an index may have.
    fn span(&self, site: Site, index: &Linear) -> [i64; 2] {
        let ends =
            index.terms.iter().map(|&(value, factor)| factor * (self.bound(value) as i64 - 1));
        let span = index.affine.span(&self.stages[site.stage].body(site.feed).dims);
        ends.fold(span, |[low, high], end| [low + end.min(0), high + end.max(0)])
    }
}
