//! Shortens descriptions that list a device's own MACs, most of which are stand-ins that no reader knows.

use itertools::Itertools;
use samefate_hsa::{Constraint, Description, Field, Pattern, Row};

/// Puts the first of `own` in place of the others, and joins the rows that then differ only in their VLANs.
pub(super) fn with_one_mac(kinds: &[Description], own: &[u64]) -> Vec<Description> {
    let Some(&first) = own.first() else { return kinds.to_vec() };
    let exactly = |mac: u64| Pattern::Range { low: mac.into(), high: mac.into() };
    let is_own = |pattern: &Pattern| {
        let bits = |mac: u64| Pattern::Bits { value: mac.into(), mask: Field::ETH_DST.ones() };
        own.iter().any(|&mac| [exactly(mac), bits(mac)].contains(pattern))
    };
    let shorten = |row: &Row| {
        let mut row = row.clone();
        for Constraint { within, except, .. } in row.iter_mut().filter(|test| test.field == Field::ETH_DST) {
            for list in [within, except].into_iter().filter(|list| list.iter().any(is_own)) {
                list.retain(|pattern| !is_own(pattern));
                list.insert(0, exactly(first));
            }
        }
        row
    };
    let shorten_all = |kind: &Description| {
        let (mut common, mut rows) = (shorten(&kind.common), join_vlans(kind.rows.iter().map(shorten)));
        let mut macs = rows.iter().map(|row| row.iter().find(|test| test.field == Field::ETH_DST));
        if let Ok(Some(shared)) = macs.all_equal_value().map(Option::<&Constraint>::cloned)
            && rows.iter().all(|row| row.len() > 1)
        {
            rows.iter_mut().for_each(|row| row.retain(|test| *test != shared));
            common.retain(|test| test.field != Field::ETH_DST);
            common.push(shared);
        }
        Description { common, rows, except: kind.except.iter().map(shorten).collect(), is_cut: kind.is_cut }
    };
    kinds.iter().map(shorten_all).collect()
}

fn join_vlans(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let is_list = |test: &Constraint| test.field == Field::VLAN && test.except.is_empty() && test.cut_from.is_none();
    let mut joined: Vec<Row> = Vec::new();
    for row in rows {
        let fits = |known: &&mut Row| {
            known.len() == row.len() && known.iter().zip(&row).all(|(a, b)| a == b || is_list(a) && is_list(b))
        };
        match joined.iter_mut().find(fits) {
            Some(known) => {
                let lists = known.iter_mut().zip(row).filter(|(test, _)| is_list(test));
                lists.for_each(|(test, more)| test.within.extend(more.within));
            }
            None => joined.push(row),
        }
    }
    joined
}
