//! The flags that most commands share, and how they become the library's options.

pub mod times;
pub mod values;
pub mod flags;
pub mod member;
pub mod settings;
pub mod manifests;
pub mod with;
