//! Keeps a reply within a model's budget.

/// About 10,000 tokens.
pub const BUDGET_BYTES: usize = 40_000;

/// Items of text, up to a count and the budget.
pub struct Page {
    text: String,
    items_left: usize,
}

impl Page {
    pub fn new(limit: usize) -> Self {
        Self { text: String::new(), items_left: limit }
    }

    /// Adds an item and a line break, or returns false. The first item always fits.
    #[must_use]
    pub fn push(&mut self, item: &str) -> bool {
        let fits = self.items_left > 0 && self.text.len() + item.len() < BUDGET_BYTES;
        if !fits && !self.text.is_empty() {
            return false;
        }
        self.text.push_str(item);
        self.text.push('\n');
        self.items_left = self.items_left.saturating_sub(1);
        true
    }

    /// The items, or `when_empty`; then what was passed over, and how to get more.
    pub fn finish(mut self, when_empty: &str, skipped: usize, cursor: Option<String>) -> String {
        if self.text.is_empty() {
            self.text = format!("{when_empty}\n");
        }
        if skipped > 0 {
            self.text += &format!("[Skipped as unreadable or too large: {skipped}.]\n");
        }
        if let Some(cursor) = cursor {
            let cursor = corral_sdk::Value::from(cursor);
            self.text += &format!("[There is more. Continue with cursor={cursor}.]\n");
        }
        self.text
    }
}
