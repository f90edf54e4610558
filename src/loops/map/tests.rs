//! The choices for typical layouts.
