//! Which algorithms count as sound, for keys and for signatures alike.

use sequoia_openpgp::policy::StandardPolicy;

pub const POLICY: &StandardPolicy<'static> = &StandardPolicy::new();
