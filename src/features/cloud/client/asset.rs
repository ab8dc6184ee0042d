//! Uploading a file as a new asset of the experience's owner.

use std::io::Read as _;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, Body, Fault, universe_path};
use super::json;
use super::operation::Operation;
use crate::kernel::gate::Lease;
use crate::model::fresh_id;
use crate::outside::http::Method;
use crate::problem::{Context, Problem, Result};

const LARGEST: u64 = 20 << 20;

const PICTURE: &[&str] = &["Image", "Decal"];
const SOUND: &[&str] = &["Audio"];
const MESHES: &[&str] = &["Model"];
const INSTANCES: &[&str] = &["Model", "Animation"];

/// An extension, its media type, and the types of asset that it can become, the usual one first.
/// Video is left out, since Roblox charges for it.
const FORMATS: &[(&str, &str, &[&str])] = &[
    ("png", "image/png", PICTURE),
    ("jpg", "image/jpeg", PICTURE),
    ("jpeg", "image/jpeg", PICTURE),
    ("bmp", "image/bmp", PICTURE),
    ("tga", "image/tga", PICTURE),
    ("mp3", "audio/mpeg", SOUND),
    ("ogg", "audio/ogg", SOUND),
    ("wav", "audio/wav", SOUND),
    ("flac", "audio/flac", SOUND),
    ("fbx", "model/fbx", MESHES),
    ("gltf", "model/gltf+json", MESHES),
    ("glb", "model/gltf-binary", MESHES),
    ("rbxm", "model/x-rbxm", INSTANCES),
    ("rbxmx", "model/x-rbxm", INSTANCES),
];

pub struct Asset {
    pub kind: &'static str,
    pub bytes: Vec<u8>,
    extension: &'static str,
    media_type: &'static str,
}

impl Asset {
    /// An empty `kind` is the usual one for the file's extension.
    pub fn read(file: &Path, kind: &str) -> Result<Self> {
        let own = file.extension().unwrap_or_default();
        let format = FORMATS.iter().find(|(it, ..)| own.eq_ignore_ascii_case(it));
        let &(extension, media_type, kinds) = format.ok_or_else(|| {
            let all = Vec::from_iter(FORMATS.iter().map(|(extension, ..)| *extension));
            Problem::new(format!("`file` must end in one of: {}.", all.join(", ")))
        })?;
        let is_meant = |it: &&&str| kind.is_empty() || it.eq_ignore_ascii_case(kind);
        let kind = kinds.iter().find(is_meant).ok_or_else(|| {
            let kinds = kinds.join(" or ");
            Problem::new(format!(
                "the `type` of a .{extension} file must be {kinds}."
            ))
        })?;
        let mut bytes = Vec::new();
        std::fs::File::open(file)
            .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
            .context("`file` cannot be read")?;
        match bytes.len() as u64 {
            0 => Err(Problem::new("`file` is empty.")),
            size if size > LARGEST => {
                Err(Problem::new("`file` is over Open Cloud's limit of 20 MB."))
            }
            _ => Ok(Self {
                kind,
                bytes,
                extension,
                media_type,
            }),
        }
    }

    fn form(&self, request: &Value) -> Body {
        let boundary = fresh_id();
        let (extension, media_type) = (self.extension, self.media_type);
        let part = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
        let head = format!(
            "{part}\"request\"\r\n\r\n{request}\r\n\
             {part}\"fileContent\"; filename=\"asset.{extension}\"\r\nContent-Type: {media_type}\r\n\r\n"
        );
        let tail = format!("\r\n--{boundary}--\r\n");
        Body {
            media_type: format!("multipart/form-data; boundary={boundary}"),
            bytes: [head.as_bytes(), &self.bytes, tail.as_bytes()].concat(),
            perishable: false,
        }
    }
}

impl Api {
    pub async fn upload(
        &self,
        lease: &Lease,
        universe: u64,
        name: &str,
        asset: &Asset,
    ) -> Result<Operation, Fault> {
        let creator = self.owner(universe).await.map_err(Fault::unsent)?;
        let request = serde_json::json!({
            "assetType": asset.kind,
            "displayName": name,
            "description": name,
            // The service refuses an upload that would cost more.
            "creationContext": { "creator": creator, "expectedPrice": 0 },
        });
        let sent = self.write(
            lease,
            Method::POST,
            "/assets/v1/assets",
            asset.form(&request),
        );
        Operation::begun(&sent.await?, universe, 0)
    }

    async fn owner(&self, universe: u64) -> Result<Value> {
        #[derive(Deserialize)]
        struct Universe {
            user: Option<String>,
            group: Option<String>,
        }
        let Universe { user, group } = json::reply(&self.get(&universe_path(universe)).await?)?;
        let id = |path: Option<String>| path?.rsplit_once('/')?.1.parse::<u64>().ok();
        match (id(group), id(user)) {
            (Some(group), _) => Ok(serde_json::json!({ "groupId": group })),
            (None, Some(user)) => Ok(serde_json::json!({ "userId": user })),
            (None, None) => Err(Problem::new(
                "Open Cloud did not say who owns this experience.",
            )),
        }
    }
}
