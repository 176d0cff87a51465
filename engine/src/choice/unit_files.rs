//! Finds the unit that runs in the chooser's folder, and loads its root.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tf_config::terragrunt::{Unit, is_unit};
use tf_config::{Error, Evidence, Inputs, Loader, Location, Place, Root};
use tf_versions::Tool;

use super::chooser::Chooser;
use crate::unit;

impl Chooser<'_> {
    pub(super) fn loader(&self) -> &Loader {
        self.read.loader.get_or_init(|| {
            let environment = self.environment.clone();
            let variables = Arc::new(move |name: &str| environment.even_if_empty(name).map(String::from));
            Loader::new(Inputs { variables: Some(variables), ..Inputs::default() })
        })
    }

    /// The unit. A dependency's scratch folder may belong to any of several units.
    pub(super) fn locations(&self) -> Result<&[Location]> {
        let found = self.read.locations.get_or_init(|| self.find_locations().map_err(|error| format!("{error:#}")));
        found.as_deref().map_err(|error| anyhow!("{error}"))
    }

    fn find_locations(&self) -> Result<Vec<Location>> {
        let owners = unit::scratch_owners(self.folder, self.terragrunt)?;
        if !owners.is_empty() {
            return Ok(owners.into_iter().map(Location::of_folder).collect());
        }
        let unit = unit::own_folder(self.folder, self.terragrunt)?;
        let config = unit::other_config(&unit, self.terragrunt)?;
        let working_copy = (unit != self.folder).then(|| self.folder.to_owned());
        Ok(vec![Location { config, working_copy, ..Location::of_folder(unit) }])
    }

    /// Returns None if the location has no Terragrunt file.
    pub(super) fn unit_at(&self, location: &Location) -> Result<Option<Unit>, Error> {
        let configs = self.loader().configs();
        match &location.config {
            Some(file) => configs.unit_of_file(file).map(Some),
            None => configs.unit(&location.folder),
        }
    }

    pub(super) fn roots(&self, tool: Tool) -> Result<Vec<Root>> {
        Ok(self.locations()?.iter().map(|location| self.loader().load(location, |_| tool)).collect())
    }

    /// The evidence in the folder that the tool will run in. This needs no search for the unit.
    pub(super) fn evidence_here(&self) -> Evidence {
        let location = Location { working_copy: Some(self.folder.to_owned()), ..Location::of_folder(self.folder) };
        self.loader().evidence(&location)
    }

    /// The evidence of each unit that may be running. If no unit is found, the folder's own evidence is all there is.
    pub(super) fn evidence(&self) -> &[Evidence] {
        self.read.evidence.get_or_init(|| match self.locations() {
            Ok(locations) => locations.iter().map(|location| self.loader().evidence(location)).collect(),
            Err(_) => vec![self.evidence_here()],
        })
    }

    /// Whether Terragrunt is reading a dependency's outputs in a scratch folder.
    pub(super) fn is_for_a_dependency(&self, location: &Location) -> bool {
        location.working_copy.is_none() && location.folder != self.folder
    }

    pub(super) fn shown(&self, place: &Place) -> String {
        let real = self.folder.canonicalize().unwrap_or_default();
        let inside = |folder: &Path| place.path.strip_prefix(folder).ok();
        format!("{}:{}", inside(self.folder).or(inside(&real)).unwrap_or(&place.path).display(), place.line)
    }
}

/// Whether Terragrunt has made a working copy from a file whose name the engine does not know.
pub fn lacks_its_file(location: &Location) -> bool {
    location.working_copy.is_some() && location.config.is_none() && !is_unit(&location.folder)
}
