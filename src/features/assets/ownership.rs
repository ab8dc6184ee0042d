//! Whose assets a call uses. Inserting a restricted asset gives the experience a permission that
//! nobody can take back, and so no undo does.

use futures_util::future::BoxFuture;

use crate::kernel::{CallContext, Concern, Concerns, PreSendCheck, WriteTarget};
use crate::model::Grant;
use crate::policy::Cause;
use crate::studio::runtime::Listing;
use crate::text;

const LONGEST_NAME: usize = 60;
const LONGEST_ERROR: usize = 200;

/// Luau counts in doubles, so it would look a larger id up as another one.
const LARGEST_ID: u64 = 1 << 53;

const GRANT: &str = "Using it may give this experience a permanent permission to use the asset.";

const FREE: &str = "free assets of any owner";

pub struct Ownership;

impl PreSendCheck for Ownership {
    fn run<'a>(
        &'a self,
        call: &'a CallContext,
        target: &'a WriteTarget,
    ) -> BoxFuture<'a, Concerns> {
        Box::pin(async move {
            Concerns {
                all: concerns(call, target).await,
                preflight: None,
            }
        })
    }
}

async fn concerns(call: &CallContext, target: &WriteTarget) -> Vec<Concern> {
    let mut concerns = Vec::new();
    for asset in &call.checked.classification().assets {
        let listing = match (id_of(asset), &target.vm) {
            (Some(id), Some(vm)) => vm.listing(id).await.map_err(|fault| fault.to_string()),
            (None, _) => Err("that is not an id".to_owned()),
            (_, None) => Err("no Studio is connected".to_owned()),
        };
        let shown = text::shorten(asset, LONGEST_NAME);
        let objection = match listing {
            Ok(listing) => objection(&shown, &listing),
            Err(why) => Some((unknown(&shown, &why), None)),
        };
        concerns.extend(objection.map(|(sentence, kind)| Concern {
            grant: Grant::Once(format!("uses asset {asset}")),
            sentence,
            kind,
            cause: (kind == Some(FREE)).then_some(Cause::FreeAsset),
        }));
    }
    concerns
}

fn id_of(asset: &str) -> Option<u64> {
    let digits = asset.strip_prefix("rbxassetid://").unwrap_or(asset);
    let id: u64 = digits.parse().ok()?;
    // A bridge may read `+7` or `007` in another way.
    (id < LARGEST_ID && id.to_string() == digits).then_some(id)
}

fn unknown(asset: &str, why: &str) -> String {
    let why = text::shorten(why.trim_end_matches('.'), LONGEST_ERROR);
    format!("placeguard cannot tell who owns asset {asset} ({why}). {GRANT}")
}

/// Why a person is asked, and what they may approve for a time.
fn objection(asset: &str, listing: &Listing) -> Option<(String, Option<&'static str>)> {
    let [name, creator] = [&listing.name, &listing.creator]
        .map(|name| format!("{:?}", text::shorten(name, LONGEST_NAME)));
    let (what, kind) = match listing {
        Listing { own: true, .. } if listing.free || !listing.published => return None,
        Listing { own: true, .. } => (
            format!(
                "belongs to the user or to this experience's owner, and is not public. {GRANT}"
            ),
            Some("assets of your own or of this experience's owner"),
        ),
        Listing { price, .. } if *price > 0.0 => (
            format!("belongs to {creator}, and costs {price} Robux. {GRANT}"),
            None,
        ),
        Listing { free: true, .. } => (format!("is free, and belongs to {creator}."), Some(FREE)),
        _ => (
            format!("belongs to {creator}, and is paid or restricted. {GRANT}"),
            None,
        ),
    };
    Some((format!("Asset {asset}, {name}, {what}"), kind))
}
