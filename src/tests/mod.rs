//! Tests of the whole pipeline that need no device.

mod layers;
mod plans;
mod source;
