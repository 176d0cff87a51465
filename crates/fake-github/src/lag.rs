//! A list that is behind the truth. The lag is counted in requests, so that no test depends on timing.

pub struct Lag<T> {
    /// `None` until a test asks for a lag. Until then nothing is recorded.
    pub requests: Option<usize>,
    /// The truth at each request so far.
    past: Vec<Vec<T>>,
}

impl<T> Default for Lag<T> {
    fn default() -> Self {
        Self { requests: None, past: Vec::new() }
    }
}

impl<T: Clone> Lag<T> {
    /// Returns what was true `requests` requests ago, or else at the first request.
    pub fn show(&mut self, truth: Vec<T>) -> Vec<T> {
        let Some(requests) = self.requests else { return truth };
        self.past.push(truth);
        self.past[(self.past.len() - 1).saturating_sub(requests)].clone()
    }
}
