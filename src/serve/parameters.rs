//! The query of a URL, as what `browse/` takes.

use std::ops::Range;
use std::str::FromStr;

use axum::http::Uri;

use crate::browse::{FeatureChoice, Order, PictureRequest, Query, TileContent};
use crate::error::{Error, Result};
use crate::runtime::text::excerpt;

const MOST_CONDITIONS: usize = 64;

pub struct Parameters {
    pairs: Vec<(String, String)>,
}

impl Parameters {
    pub fn of(url: &Uri) -> Self {
        let query = url.query().unwrap_or_default();
        Self { pairs: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect() }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn required_text(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| missing(name))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let refusal =
            |_| Error::input(format!("{name} must be a whole number from 0, not \"{}\"", excerpt(text, 40)));
        text.parse().map(Some).map_err(refusal)
    }

    pub fn required_number<T: FromStr>(&self, name: &str) -> Result<T> {
        self.number(name)?.ok_or_else(|| missing(name))
    }

    fn has(&self, name: &str) -> bool {
        self.text(name).is_some()
    }

    fn all(&self, name: &str) -> Vec<String> {
        self.pairs.iter().filter(|(own, _)| own == name).map(|(_, value)| value.clone()).collect()
    }

    pub fn range<T: FromStr>(&self) -> Result<Range<T>> {
        Ok(self.required_number("from")?..self.required_number("to")?)
    }

    pub fn query(&self) -> Result<Query> {
        let conditions = self.all("where");
        if conditions.len() > MOST_CONDITIONS {
            return Err(Error::input(format!("there are over {MOST_CONDITIONS} filters")));
        }
        let order = match (self.text("sort"), self.number("shuffle")?) {
            (Some(key), _) => Order::Sorted { key: key.into(), is_descending: self.has("descending") },
            (None, Some(seed)) => Order::Shuffled { seed },
            (None, None) => Order::Stored,
        };
        Ok(Query {
            conditions,
            search: self.text("search").map(String::from),
            has_problems: self.has("problems"),
            order,
            crops_of: self.text("crops").map(String::from),
        })
    }

    pub fn tile_content(&self) -> TileContent {
        match self.text("picture") {
            Some(key) => TileContent::Picture { key: key.into() },
            None => TileContent::Cells,
        }
    }

    pub fn feature(&self) -> Result<FeatureChoice> {
        Ok(FeatureChoice {
            row: self.required_number("row")?,
            position: self.required_number("feature")?,
            guess: self.number("guess")?,
        })
    }

    pub fn picture(&self) -> Result<PictureRequest> {
        Ok(PictureRequest {
            feature: self.feature()?,
            frame: self.number("frame")?.unwrap_or(0),
            longest_side: self.required_number("side")?,
            crop: self.number("crop")?,
            has_masks: self.has("masks"),
            hidden_classes: self.all("hide"),
        })
    }
}

fn missing(name: &str) -> Error {
    Error::input(format!("the parameter {name} is missing"))
}
