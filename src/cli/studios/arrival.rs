//! Starting Studio, and telling it from any other that connects meanwhile.

use std::time::{Duration, Instant};

use super::{Opened, Opener};
use crate::cli::progress::Progress;
use crate::features::health::Sighting;
use crate::front::studios::Question;
use crate::problem::{Problem, Result};
use crate::studio::app::{Opening, Process, Started};
use crate::text;

const POLL: Duration = Duration::from_millis(200);
const EXIT_POLL: Duration = Duration::from_millis(50);
/// How long a lesser finding waits for a better one. chrrxs's plugin looks for its bridge every 5 s.
const SECOND_THOUGHTS: Duration = Duration::from_secs(7);

impl Opener {
    /// `before` are the Studios that were there already.
    pub(super) async fn open(
        &mut self,
        opening: &Opening,
        before: &[Sighting],
        limit: Duration,
    ) -> Result<Opened> {
        let mut started = self.program.start(opening)?;
        let pid = started.pid();
        let waiting = format!("Studio is opening {opening} (process {pid}).");
        eprintln!("{}", text::escape(&waiting));
        let _progress = Progress::spinner("Waiting for Studio to connect");
        let mut lesser = None;
        let arrival = self.arrival(pid, opening, before, &mut lesser);
        let studio = tokio::select! {
            studio = tokio::time::timeout(limit, arrival) => studio.ok().transpose()?,
            problem = exit(&mut started) => return Err(problem),
        };
        let studio = studio.or(lesser.map(|(studio, _)| studio));
        let studio = studio.ok_or_else(|| too_late(pid, limit))?;
        Ok(Opened { studio, pid })
    }

    /// Agents know a Studio by their bridge's id, so that is the best finding where one is in use.
    async fn arrival(
        &mut self,
        pid: u32,
        opening: &Opening,
        before: &[Sighting],
        lesser: &mut Option<(Sighting, Instant)>,
    ) -> Result<Sighting> {
        loop {
            let mut studios = self.lookout.ask(&Question::Now).await?;
            let is_old = |it: &Sighting| before.iter().any(|old| old.health.id == it.health.id);
            studios.retain(|it| it.is_connected && (it.process.is_some() || !is_old(it)));
            let tied = studios.iter().filter(|it| it.health.pid == Some(pid));
            let best = tied
                .clone()
                .find(|it| it.bridge.is_some() == self.has_bridge);
            if let Some(studio) = best {
                return Ok(studio.clone());
            }
            let found = tied.chain(by_name(&studios, pid, opening)).next();
            let earlier = lesser.take();
            *lesser = found.map(|found| match earlier {
                Some((old, since)) if old.health.id == found.health.id => (old, since),
                _ => (found.clone(), Instant::now()),
            });
            if let Some((studio, _)) = lesser.take_if(|it| it.1.elapsed() >= SECOND_THOUGHTS) {
                return Ok(studio);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

/// Of several that reached a bridge together, the only one that could be ours and has its place.
fn by_name<'a>(studios: &'a [Sighting], pid: u32, opening: &Opening) -> Option<&'a Sighting> {
    let mut fitting = studios.iter().filter(|it| {
        let has_place = match opening {
            Opening::File(file) => it.health.is_named_for(file),
            Opening::Place { id, .. } => it.health.place_id == *id,
        };
        has_place && it.process.is_none() && it.suspects.contains(&pid)
    });
    fitting.next().filter(|_| fitting.next().is_none())
}

async fn exit(started: &mut Started) -> Problem {
    loop {
        match started.exit() {
            Ok(None) => tokio::time::sleep(EXIT_POLL).await,
            Ok(Some(status)) => {
                return Problem::new(format!("Studio exited before it connected ({status})."))
                    .hint("It does so when it has an update to install. Open it once by hand, then try again.");
            }
            Err(problem) => return problem,
        }
    }
}

fn too_late(pid: u32, limit: Duration) -> Problem {
    let limit = humantime::format_duration(limit);
    let cause =
        format!("Studio has not connected in {limit}. It is left running, as process {pid}.");
    Problem::new(cause).hint(match Process::find(pid) {
        Some(_) => "It may be waiting for you to sign in or answer a dialog. `placeguard status` lists it once it connects, and `placeguard doctor` checks the way there.",
        None => "That process is not Studio itself, so placeguard cannot tell when it connects. Check `studio` in config.toml.",
    })
}
