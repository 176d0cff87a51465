//! In generated repositories, the real tools still accept every root after `apply`.
