//! `api/`: what the page asks for. It may change with any release, as the page does.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use serde::Serialize;

use super::Site;
use super::guard::Failure;
use super::parameters::Parameters;
use super::work::Lane;
use crate::browse::BrowsedDataset;
use crate::error::Result;

/// The URL holds the token, so a later run never finds these in the browser's cache.
const KEPT_FOR_AN_HOUR: &str = "private, max-age=3600";

type Answer = fn(&BrowsedDataset, &Parameters) -> Result<Response>;

pub(super) fn routes() -> Router<Arc<Site>> {
    let answers: [(&str, Lane, Answer); 13] = [
        ("overview", Lane::Record, |dataset, _| json(&dataset.overview()?)),
        ("headway", Lane::Record, |dataset, _| json(&dataset.headway())),
        ("count", Lane::Dataset, |dataset, _| json(&dataset.table.len()?)),
        ("summary", Lane::Dataset, |dataset, _| json(&dataset.summary()?)),
        ("distribution", Lane::Dataset, |dataset, asked| {
            json(&*dataset.distribution(asked.required_text("key")?)?)
        }),
        ("page", Lane::Selection, |dataset, asked| {
            json(&dataset.page(&asked.query()?, asked.range()?, &asked.tile_content())?)
        }),
        ("neighbours", Lane::Selection, neighbours),
        ("takeaway", Lane::Record, |dataset, asked| json(&dataset.takeaway(&asked.query()?))),
        ("rows.txt", Lane::Selection, |dataset, asked| {
            Ok(dataset.record_numbers(&asked.query()?)?.into_response())
        }),
        ("record", Lane::Record, record),
        ("values", Lane::Record, |dataset, asked| json(&dataset.values(asked.feature()?, asked.range()?)?)),
        ("plot", Lane::Record, |dataset, asked| {
            json(&dataset.plot(asked.feature()?, asked.required_number("rows")?)?)
        }),
        ("picture", Lane::Record, picture),
    ];
    let mut routes = Router::new().route("/api/datasets", get(datasets));
    for (name, lane, answer) in answers {
        routes = routes.route(&format!("/api/{name}"), route(lane, answer));
    }
    routes
}

fn route(lane: Lane, answer: Answer) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, url: Uri| async move {
        let asked = Parameters::of(&url);
        let work = move |site: &Site| answer(site.browser.dataset(asked.text("dataset"))?, &asked);
        site.work(lane, work).await.map_err(Failure::from)
    })
}

async fn datasets(State(site): State<Arc<Site>>) -> Result<Response, Failure> {
    let names: Vec<String> = site.browser.datasets.iter().map(|dataset| dataset.table.name()).collect();
    Ok(json(&names)?)
}

fn neighbours(dataset: &BrowsedDataset, asked: &Parameters) -> Result<Response> {
    let likely = asked.number("likely")?.unwrap_or(0);
    json(&dataset.neighbours(&asked.query()?, asked.required_number("row")?, likely)?)
}

fn record(dataset: &BrowsedDataset, asked: &Parameters) -> Result<Response> {
    json(&dataset.details(asked.required_number("row")?, asked.number("from")?.unwrap_or(0))?)
}

fn picture(dataset: &BrowsedDataset, asked: &Parameters) -> Result<Response> {
    let file = dataset.picture(&asked.picture()?)?;
    let headers = [(header::CONTENT_TYPE, file.content_type), (header::CACHE_CONTROL, KEPT_FOR_AN_HOUR)];
    Ok((headers, file.bytes).into_response())
}

fn json(value: &impl Serialize) -> Result<Response> {
    let bytes =
        serde_json::to_vec(value).map_err(|error| crate::Error::io("writing JSON", error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], bytes).into_response())
}
