//! The macros that give one definition its free function and its methods.

/// Calls a function through a pointer, which the optimiser turns back into a direct call.
///
/// rustc's inliner searches all that a generic function can reach, and each step costs more the more
/// trait bounds that function has. A pointer ends the search. The hundreds of methods that have
/// `Float`'s bounds would otherwise take up most of a release build.
macro_rules! by_pointer {
    (@type $argument:expr) => { _ };
    ($function:expr, $($argument:expr),*) => {{
        let pointer: fn($(by_pointer!(@type $argument)),*) -> _ = $function;
        pointer($($argument),*)
    }};
}

/// Defines a free function whose first parameter is any operand, and a method of the same name on
/// arrays, views and expressions.
///
/// `T` is the operand's element type. Its rank is `D`, or the one named after `of`. The body gives the
/// result's node, or with `as it is` the result.
macro_rules! function {
    (
        $(#[$doc:meta])*
        fn $name:ident[$($generics:tt)*]($x:ident $(, $parameter:ident: $type:ty)*) -> $result:ty
        where [$($bounds:tt)*] $body:block
    ) => {
        function!(@both [D: $crate::Rank,] D, $(#[$doc])* $name [$($generics)*] $x ($($parameter: $type),*) $result, [$($bounds)*] { $crate::Expr::new($body) });
    };
    (
        $(#[$doc:meta])*
        fn $name:ident[$($generics:tt)*]($x:ident $(, $parameter:ident: $type:ty)*) -> $result:ty
        where [$($bounds:tt)*] as it is $body:block
    ) => {
        function!(@both [D: $crate::Rank,] D, $(#[$doc])* $name [$($generics)*] $x ($($parameter: $type),*) $result, [$($bounds)*] $body);
    };
    (
        $(#[$doc:meta])*
        fn $name:ident[$($generics:tt)*]($x:ident of $rank:ident $(, $parameter:ident: $type:ty)*) -> $result:ty
        where [$($bounds:tt)*] $body:block
    ) => {
        function!(@both [] $rank, $(#[$doc])* $name [$($generics)*] $x ($($parameter: $type),*) $result, [$($bounds)*] { $crate::Expr::new($body) });
    };
    (@both [$($ranks:tt)*] $rank:ident, $(#[$doc:meta])* $name:ident [$($generics:tt)*] $x:ident
        ($($parameter:ident: $type:ty),*) $result:ty, [$($bounds:tt)*] $body:block
    ) => {
        $(#[$doc])*
        pub fn $name<T, $($ranks)* $($generics)*>(
            $x: impl $crate::IntoExpr<Elem = T, Rank = $rank> $(, $parameter: $type)*
        ) -> $result
        where T: $crate::Element, $($bounds)*
        {
            let $x = $x.into_expr().node;
            $body
        }

        methods! {
            [$($ranks)*] $rank;
            $(#[$doc])*
            pub fn $name<$($generics)*>(&self $(, $parameter: $type)*) -> $result where $($bounds)* {
                let $x = by_pointer!(Self::expr, self).node;
                $body
            }
        }
    };
}

/// Gives arrays, views and expressions the same methods.
macro_rules! methods {
    ([$($ranks:tt)*] $rank:ty; $($items:tt)*) => {
        impl<T: $crate::Element, $($ranks)*> $crate::Expr<T, $rank> { $($items)* }
        stored_methods!([$($ranks)*] $rank; $($items)*);
    };
}

/// Gives arrays and views the same methods.
macro_rules! stored_methods {
    ([$($ranks:tt)*] $rank:ty; $($items:tt)*) => {
        impl<T: $crate::Element, $($ranks)*> $crate::View<'_, T, $rank> { $($items)* }
        destination_methods!([$($ranks)*] $rank; $($items)*);
    };
}

/// Gives arrays and mutable views the same methods.
macro_rules! destination_methods {
    ([$($ranks:tt)*] $rank:ty; $($items:tt)*) => {
        impl<T: $crate::Element, $($ranks)*> $crate::Array<T, $rank> { $($items)* }
        impl<T: $crate::Element, $($ranks)*> $crate::ViewMut<'_, T, $rank> { $($items)* }
    };
}

/// Stops the build unless operands of these two ranks may meet.
macro_rules! ranks_meet {
    ($left:ty, $right:ty) => {
        let () = $crate::expr::Ranks::<$left, $right>::MEET;
    };
}

/// As `ranks_meet`, for every pair.
macro_rules! all_ranks_meet {
    ($only:ty) => {};
    ($first:ty, $($other:ty),+) => {
        $(ranks_meet!($first, $other);)+
        all_ranks_meet!($($other),+);
    };
}
