//! Turns the answer for one port into differences, each with a replayed example, and doubts.

use itertools::Itertools;

use super::blame::Suspects;
use super::describe::Packets;
use super::explainer::{Confirmed, Explainer, Label};
use super::intent::{Differing, Share};
use super::result::{Cause, Difference, Doubt, Earlier, Undecided};
use super::session;
use super::witness::Witness;
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Arrival, Class, Criteria, Discrepancies, Ingress, Kind, Variables, Word, breaking};
use crate::kernel::compose::{Composer, Link, Side};
use crate::kernel::diagram::{ALL, EMPTY, Node};
use crate::kernel::interpret::{Event, Fate};
use crate::kernel::model::{Field, Source};
use crate::kernel::sessions::{Form, Sessions, Shape};

/// How many times longer a partial list of first packets goes on while a word of `--ignore` covers all of its differences.
const PATIENCE_AFTER_A_WORD: usize = 4;

impl<'a> Explainer<'a> {
    /// Explores all sessions, and explains the later packets that differ. Returns whether the kernel found none.
    pub fn examine_sessions(&mut self) -> Limited<bool> {
        let mut sessions = Sessions::new(&mut self.comparator, self.question.coverage)?;
        while let Some(later) = sessions.next(&mut self.comparator)? {
            if self.comparator.forget_walks() {
                self.claim_sets.walks.clear();
            }
            let (arrival, found) = sessions.follow(&mut self.comparator, &later)?;
            if !found.classes.is_empty() {
                let guess = sessions.guess(&later).cloned();
                self.later = Some((sessions, later));
                self.select_claims(arrival)?;
                match guess {
                    Some(guess) => {
                        self.doubt_session(arrival, Doubt::Variable { label: guess.label, source: guess.source }, found)
                    }
                    None => self.examine(arrival, found),
                }?;
                let Some((taken, _)) = self.later.take() else { return Ok(false) };
                sessions = taken;
            }
        }
        sessions.is_proven(&mut self.comparator)
    }

    /// Puts in doubt what differs after a session that may never occur.
    fn doubt_session(&mut self, arrival: Arrival, doubt: Doubt, found: Discrepancies) -> Limited<()> {
        let mut open = found.classes.into_iter().filter(|(class, _)| *class != Class::Loop);
        open.next().map_or(Ok(()), |(_, packets)| self.doubt(arrival, vec![doubt], packets))
    }

    pub fn examine(&mut self, arrival: Arrival, Discrepancies { classes, variables }: Discrepancies) -> Limited<()> {
        let store = &mut self.comparator.composer.store;
        let differing = classes.iter().filter(|(class, _)| matches!(class, Class::Different { .. }));
        let differing = store.or_all(differing.map(|class| class.1).collect())?;
        let confirmed = variables.confirmed(differing, store)?;
        let explained = variables.for_any_doubtful_value(confirmed, store)?;
        let dropped = classes.iter().filter(|(class, _)| matches!(class, Class::Different { kind: Kind::Dropped, .. }));
        let dropped = store.or_all(dropped.map(|class| class.1).collect())?;
        if self.method.intent.drafts {
            let mut unclaimed = Vec::new();
            for (class, packets) in &classes {
                let &Class::Different { kind, .. } = class else { continue };
                let packets = self.comparator.composer.store.and(*packets, confirmed)?;
                let shares =
                    self.shares(arrival, &Differing { packets, kind: Some(kind), dropped, variables: &variables })?;
                unclaimed.extend(shares.into_iter().filter(|share| share.0.is_none()).map(|share| (kind, share.1)));
            }
            self.outline_kinds(&unclaimed)?;
        }
        for (class, packets) in classes {
            let differing = Differing { packets, kind: None, dropped, variables: &variables };
            let doubts = match class {
                Class::Same => continue,
                Class::Loop => {
                    let example = self.pick(arrival, packets)?.example();
                    self.found.loops.extend(self.later.is_none().then_some(example));
                    continue;
                }
                Class::Different { kind, hairpin, is_invalid } => {
                    let sure = self.comparator.composer.store.and(packets, confirmed)?;
                    for share in self.shares(arrival, &Differing { packets: sure, kind: Some(kind), ..differing })? {
                        self.split_by_cause(arrival, kind, [hairpin, is_invalid], share)?;
                    }
                    vec![]
                }
                Class::Linked(links) => {
                    let mut is_settled = true;
                    for share in self.shares(arrival, &differing)? {
                        is_settled &= self.settle_links(arrival, &links, share, &variables)?;
                    }
                    if is_settled {
                        continue;
                    }
                    vec![Doubt::Copies]
                }
                Class::Opaque(keys) => self.opaque_doubts(&keys),
                Class::SymbolicMac => vec![Doubt::SymbolicMac],
                Class::Clash => vec![Doubt::Clash { source: self.clashing_line(arrival, packets)? }],
            };
            let open = self.comparator.composer.store.minus(packets, explained)?;
            if open != EMPTY {
                let doubts = if doubts.is_empty() { self.variable_doubts(open, &variables) } else { doubts };
                self.doubt(arrival, doubts, open)?;
            }
        }
        Ok(())
    }

    fn doubt(&mut self, arrival: Arrival, doubts: Vec<Doubt>, packets: Node) -> Limited<()> {
        let new = doubts.into_iter().filter(|doubt| self.doubted.insert(doubt.clone())).collect_vec();
        if !new.is_empty() {
            let example = self.pick(arrival, packets)?.example();
            let undecided = |doubt| Undecided { doubt, example: Some(example.clone()) };
            self.found.undecided.extend(new.into_iter().map(undecided));
        }
        Ok(())
    }

    /// The actions that only one side has or, if there are none, those that both have.
    fn opaque_doubts(&self, keys: &[u32]) -> Vec<Doubt> {
        let ids = keys.iter().map(|&key| self.comparator.composer.names.opaque_ids(key));
        let doubts = ids.min_set_by_key(|ids| ids.iter().flatten().count()).into_iter().filter_map(|ids| {
            let side = if ids[1].is_some() { Side::After } else { Side::Before };
            let action = self.comparator.composer.pipelines[side.index()].opaque(ids[side.index()]?);
            let (why, source) = (action.why.clone(), action.source);
            Some(match action.is_unseen() {
                true => Doubt::Unseen { why, source },
                false => Doubt::Action { why, source, changed: ids.contains(&None) },
            })
        });
        doubts.collect()
    }

    fn variable_doubts(&self, packets: Node, variables: &Variables) -> Vec<Doubt> {
        let Composer { store, names, .. } = &self.comparator.composer;
        let support = store.support(packets);
        let tested = variables.doubtful.iter().filter(|field| support.contains(field));
        let shared = tested.filter_map(|&field| Some(&names.shared(field)?.variable));
        let suspects = shared.min_set_by_key(|variable| names.is_declared_by_both(variable)).into_iter();
        let doubts = suspects
            .map(|variable| Doubt::Variable { label: variable.label.clone(), source: variable.source })
            .collect_vec();
        if doubts.is_empty() { vec![Doubt::Unconfirmed] } else { doubts }
    }

    fn clashing_line(&mut self, arrival: Arrival, packets: Node) -> Limited<Source> {
        let composer = &mut self.comparator.composer;
        let fates = Witness::pick(composer, arrival.ingress, packets)?.replay(composer, false).unwrap_or_default();
        Ok(fates.iter().flatten().rev().filter(|fate| fate.clashes).find_map(Fate::last_lookup).unwrap_or_default())
    }

    fn confirm(&mut self, arrival: Arrival, packets: Node) -> Limited<Option<Confirmed>> {
        let (witness, coverage) = (self.pick(arrival, packets)?, self.question.coverage);
        let course =
            session::replay(&self.comparator.composer, &witness, Criteria::of(coverage), coverage.ignores(Word::Ttl));
        Ok(course.and_then(|mut course| {
            let fates = course.pop()?;
            let earlier = witness.earlier.iter().zip(course);
            let session = earlier.map(|(packet, fates)| Earlier { example: packet.example(), fates }).collect();
            Some(Confirmed { witness, fates, session })
        }))
    }

    /// Keeps the first packet that settles the verdict, in case a limit ends the work on its cause.
    fn keep_if_first(&mut self, arrival: Arrival, kind: Kind, claim: Option<usize>, confirmed: &Confirmed) {
        if claim.is_none() && self.first_difference.is_none() {
            let packets = Packets::sample(&confirmed.witness.header);
            let difference = self.described(arrival, (kind, Cause::Untraced, None), packets, confirmed.clone());
            if let Some(tell) = self.method.on_difference {
                tell(&difference);
            }
            self.first_difference = Some(difference);
        }
    }

    /// Whether no packet breaks a link, or one that does has been reported.
    fn settle_links(&mut self, arrival: Arrival, links: &[Link], share: Share, variables: &Variables) -> Limited<bool> {
        let (claim, packets) = share;
        let mut all_hold = true;
        for &link in links {
            let broken = breaking(link, &mut self.comparator.composer.store)?;
            let broken = self.comparator.composer.store.and(packets, broken)?;
            all_hold &= broken == EMPTY;
            let sure = variables.confirmed(broken, &mut self.comparator.composer.store)?;
            if sure != EMPTY
                && let Some(confirmed) = self.confirm(arrival, sure)?
            {
                let kind = Kind::Rewritten(first_unequal_field(&confirmed.fates));
                self.keep_if_first(arrival, kind, claim, &confirmed);
                self.report(arrival, (kind, Cause::Whole, None), share, confirmed)?;
                claim.into_iter().for_each(|claim| self.found.audits[claim].changes_something = true);
                self.found.differences.last_mut().into_iter().for_each(|last| last.packets.is_upper_bound = true);
                return Ok(true);
            }
        }
        Ok(all_hold)
    }

    /// Takes one cause after another off the packets of a class.
    fn split_by_cause(
        &mut self,
        arrival: Arrival,
        kind: Kind,
        [hairpin, is_invalid]: [bool; 2],
        (claim, mut packets): Share,
    ) -> Limited<()> {
        let mut causes: Vec<(Cause, Node, Confirmed)> = Vec::new();
        // A line that drops a packet is the cause, even if the packet would have turned back.
        let is_held_back = |Confirmed { fates, .. }: Confirmed| {
            fates.iter().flatten().flat_map(|fate| &fate.steps).any(|step| step.event == Event::NotSentBack)
        };
        let is_for_turning = hairpin && packets != EMPTY && self.confirm(arrival, packets)?.is_some_and(is_held_back);
        let words = self.words_for(kind, is_for_turning, arrival.ingress)?;
        for round in 0.. {
            if packets == EMPTY {
                break;
            }
            let (word, candidates) = self.most_ordinary(packets, &words)?;
            let Some(confirmed) = self.confirm(arrival, candidates)? else {
                self.doubt(arrival, vec![Doubt::Unconfirmed], candidates)?;
                break;
            };
            self.keep_if_first(arrival, kind, claim, &confirmed);
            let word = match word {
                Some((word, covered)) => Some((word, self.comparator.composer.store.and(packets, covered)?)),
                None => None,
            };
            let Confirmed { witness, fates, session } = &confirmed;
            let suspects = Suspects { starts: arrival.starts, kind, packets, witness, fates, session, word };
            let (cause, taken) =
                if round < self.question.detail.causes { self.blame(&suspects)? } else { (Cause::Others, packets) };
            packets = self.comparator.composer.store.minus(packets, taken)?;
            match causes.iter_mut().find(|known| known.0 == cause) {
                Some(known) => known.1 = self.comparator.composer.store.or(known.1, taken)?,
                None => causes.push((cause, taken, confirmed)),
            }
        }
        for (cause, packets, confirmed) in causes {
            let word = if let Cause::Word(word) = cause { Some(word) } else { self.covering_word(packets, &words)? };
            let word = word.or(hairpin.then_some(Word::Hairpin)).or(is_invalid.then_some(Word::Invalid));
            self.report(arrival, (kind, cause, word), (claim, packets), confirmed)?;
        }
        Ok(())
    }

    fn covering_word(&mut self, packets: Node, words: &[(Word, Node)]) -> Limited<Option<Word>> {
        for &(word, covered) in words {
            if self.comparator.composer.store.is_subset(packets, covered)? {
                return Ok(Some(word));
            }
        }
        Ok(None)
    }

    /// Each word that would leave out part of a class, with that part.
    fn words_for(&mut self, kind: Kind, hairpin: bool, ingress: Ingress) -> Limited<Vec<(Word, Node)>> {
        let form = self.later.as_ref().map(|(_, later)| &later.form);
        let is_as_first = form.is_none_or(|form| *form == Form::first());
        let whole = match kind {
            _ if form.is_some_and(|form| form.shape == Shape::LaterFragment) => Some(Word::Fragments),
            _ if ingress.is_control(self.comparator.composer.pipelines) => Some(Word::Control),
            _ if hairpin => Some(Word::Hairpin),
            Kind::Control => Some(Word::Control),
            Kind::Rewritten(Field::TTL) => Some(Word::Ttl),
            _ => None,
        };
        if let Some(word) = whole {
            return Ok(vec![(word, ALL)]);
        }
        let Composer { store, pipelines, .. } = &mut self.comparator.composer;
        let needs_tags = pipelines.iter().any(|pipeline| pipeline.has_tagged_interface());
        let parts = [Word::Tagged, Word::Control, Word::Ipv6, Word::Fragments, Word::Ttl, Word::Multicast];
        let parts = parts.into_iter().filter(|&word| word != Word::Tagged || !needs_tags);
        let parts = parts.filter(|&word| word != Word::Multicast || is_as_first);
        parts.map(|word| Ok((word, word.packets(store)?))).collect()
    }

    /// The packets that no word covers or, failing that, those that one word covers alone.
    fn most_ordinary(&mut self, packets: Node, words: &[(Word, Node)]) -> Limited<(Option<(Word, Node)>, Node)> {
        let store = &mut self.comparator.composer.store;
        let but_one =
            (0..words.len()).map(|index| (Some(words[index]), [&words[..index], &words[index + 1..]].concat()));
        let but_earlier = (0..words.len()).map(|index| (Some(words[index]), words[index + 1..].to_vec()));
        for (word, excluded) in [(None, words.to_vec())].into_iter().chain(but_one).chain(but_earlier) {
            let covered = store.or_all(excluded.iter().map(|&(_, covered)| covered).collect())?;
            let candidates = store.minus(packets, covered)?;
            if candidates != EMPTY {
                return Ok((word, candidates));
            }
        }
        Ok((None, packets))
    }

    fn report(&mut self, arrival: Arrival, label: Label, (claim, packets): Share, confirmed: Confirmed) -> Limited<()> {
        let outline =
            (self.method.intent.drafts && claim.is_none()).then(|| self.outline(label.0, packets)).transpose()?;
        let difference = Difference { claim, outline, ..self.difference(arrival, label, packets, confirmed)? };
        if let Some(steps) = self.steps_to_list {
            let patience = if difference.word.is_some() && self.later.is_none() { PATIENCE_AFTER_A_WORD } else { 1 };
            self.comparator.composer.store.meter.allow_at_most(steps * patience);
        }
        self.found.differences.push(difference);
        Ok(())
    }
}

fn first_unequal_field(fates: &[Vec<Fate>; 2]) -> Field {
    let values = |fates: &[Fate], field| {
        fates.iter().flat_map(|fate| &fate.outputs).map(|sent| sent.header.get(field)).sorted().collect_vec()
    };
    Field::outputs().find(|&field| values(&fates[0], field) != values(&fates[1], field)).unwrap_or(Field::ETH_DST)
}
