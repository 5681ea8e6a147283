//! Healthy states that look wrong. Each test shows that one raises no alarm and, where there is one,
//! that its damaged twin does. `docs/check.md` lists them.

mod batches;
mod checkpoints;
mod indexes;
mod log_dirs;
mod producers;
mod segments;
