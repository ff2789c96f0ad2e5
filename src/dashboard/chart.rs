//! Joins days into the bars of the overview's chart. Pure.

use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

/// A day that lies this far before all the later ones is more likely a wrong clock than a pause.
const STRAY_GAP_DAYS: i32 = 365;
/// More days than this before such a gap are real history, and are drawn.
const MOST_STRAY_DAYS: usize = 2;

/// The sums of some days in a row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Bar {
    pub from: Date,
    /// The last day, which it includes.
    pub to: Date,
    pub commits: u64,
    pub ai_added: u64,
    pub total_added: u64,
    pub unsure: u64,
}

/// How long a bar is. Bars follow the calendar, and a week starts on Monday.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Day,
    Week,
    Month,
    Year,
}

#[derive(Serialize)]
pub(super) struct Chart {
    pub unit: Unit,
    /// Oldest first, with no gaps.
    pub bars: Vec<Bar>,
    /// The days that are too far from the others to be drawn with them.
    pub strays: Vec<Bar>,
}

impl Unit {
    /// The shortest that gives no more than about sixty bars.
    fn for_days(days: i32) -> Self {
        match days {
            ..=45 => Unit::Day,
            46..=400 => Unit::Week,
            401..=1_830 => Unit::Month,
            _ => Unit::Year,
        }
    }

    /// The last day of the bar that `day` is in.
    fn end(self, day: Date) -> Date {
        match self {
            Unit::Day => day,
            Unit::Week => {
                let to_sunday = 6 - day.weekday().to_monday_zero_offset();
                day.saturating_add(i32::from(to_sunday).days())
            }
            Unit::Month => day.last_of_month(),
            Unit::Year => day.last_of_year(),
        }
    }
}

/// The chart of `days`, each of which is a bar of one day, in order. It covers `period` or, with
/// none, the days themselves.
pub(super) fn chart(days: &[Bar], period: Option<&RangeInclusive<Date>>, today: Date) -> Chart {
    let covered = period.cloned().or_else(|| plausible(days, today));
    let mut chart = Chart {
        unit: Unit::Day,
        bars: Vec::new(),
        strays: Vec::new(),
    };
    let Some((first, last)) = covered.map(RangeInclusive::into_inner) else {
        return chart;
    };
    chart.unit = Unit::for_days((last - first).get_days() + 1);
    let mut from = first;
    loop {
        let to = chart.unit.end(from).min(last);
        chart.bars.push(sum(days, from, to));
        if to == last {
            break;
        }
        from = to.saturating_add(1.day());
    }
    let earlier = &days[..days.partition_point(|day| day.from < first)];
    let later = &days[days.partition_point(|day| day.from <= last)..];
    for strays in [earlier, later] {
        if let (Some(from), Some(to)) = (strays.first(), strays.last()) {
            chart.strays.push(sum(strays, from.from, to.from));
        }
    }
    chart
}

/// The first and the last of `days` whose dates can be believed. One commit dated 1970 would
/// otherwise press all the rest into one bar.
fn plausible(days: &[Bar], today: Date) -> Option<RangeInclusive<Date>> {
    // It is already tomorrow in some zones.
    let tomorrow = today.saturating_add(1.day());
    let mut kept = &days[..days.partition_point(|day| day.from <= tomorrow)];
    if kept.is_empty() {
        kept = days;
    }
    let mut stretches = kept
        .chunk_by(|a, b| (b.from - a.from).get_days() <= STRAY_GAP_DAYS)
        .peekable();
    let mut first = stretches.next()?;
    while first.len() <= MOST_STRAY_DAYS
        && let Some(next) = stretches.next()
    {
        first = next;
    }
    Some(first.first()?.from..=kept.last()?.from)
}

fn sum(days: &[Bar], from: Date, to: Date) -> Bar {
    let mut bar = Bar {
        from,
        to,
        commits: 0,
        ai_added: 0,
        total_added: 0,
        unsure: 0,
    };
    for day in days.iter().filter(|day| (from..=to).contains(&day.from)) {
        bar.commits += day.commits;
        bar.ai_added += day.ai_added;
        bar.total_added += day.total_added;
        bar.unsure += day.unsure;
    }
    bar
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    const TODAY: Date = date(2026, 6, 30);

    /// The chart of one commit on each of `dates`.
    fn chart_of(dates: &[&str], period: Option<&RangeInclusive<Date>>) -> Chart {
        let mut days = Vec::new();
        for text in dates {
            let day = text.parse().unwrap();
            days.push(Bar {
                commits: 1,
                ..sum(&[], day, day)
            });
        }
        chart(&days, period, TODAY)
    }

    fn described(bars: &[Bar]) -> Vec<String> {
        bars.iter()
            .map(|bar| format!("{} {} {}", bar.from, bar.to, bar.commits))
            .collect()
    }

    #[test]
    fn weeks_run_from_monday_and_are_cut_at_the_ends() {
        let bars = described(&chart_of(&["2026-03-04", "2026-03-08", "2026-05-05"], None).bars);
        assert_eq!(
            bars[..2],
            ["2026-03-04 2026-03-08 2", "2026-03-09 2026-03-15 0"]
        );
        assert_eq!(bars[bars.len() - 1], "2026-05-04 2026-05-05 1");
    }

    #[test]
    fn wrong_clocks_are_told_apart_and_not_drawn() {
        let chart = chart_of(
            &["1970-01-01", "2026-03-04", "2026-03-05", "2099-01-01"],
            None,
        );
        assert_eq!(chart.bars.len(), 2);
        assert_eq!(
            described(&chart.strays),
            ["1970-01-01 1970-01-01 1", "2099-01-01 2099-01-01 1"]
        );
    }

    #[test]
    fn work_before_a_long_pause_is_drawn() {
        let chart = chart_of(
            &["2023-01-01", "2023-01-02", "2023-01-03", "2026-03-05"],
            None,
        );
        assert!(chart.unit == Unit::Month && chart.strays.is_empty());
    }

    #[test]
    fn a_period_is_drawn_whole_however_little_is_in_it() {
        assert_eq!(
            chart_of(&[], Some(&(date(2026, 6, 24)..=TODAY))).bars.len(),
            7
        );
    }
}
