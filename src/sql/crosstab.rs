//! psql's `\crosstabview`, which prints the last result with one of its columns as the header.

use super::{Lineage, Origin, Output};

impl Lineage {
    /// `arguments` name or number the columns that go down, across and into the cells.
    pub(super) fn add_crosstab(&mut self, arguments: &str) {
        let Some(columns) = self.results.last() else {
            return;
        };
        let position = |argument: &str| {
            let name = argument.trim_matches(['"', ';']);
            let is_called = |it: &Output| matches!(it, Output::Column { header, .. } if header.name.eq_ignore_ascii_case(name));
            let numbered = name.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
            numbered.or_else(|| columns.iter().position(is_called))
        };
        let chosen: Vec<_> = arguments.split_whitespace().map(position).collect();
        let [down, across] = [0, 1].map(|nth| chosen.get(nth).copied().unwrap_or(Some(nth)));
        let has_star = columns.iter().any(|it| matches!(it, Output::Star { .. }));
        let origins_of = |is_meant: &dyn Fn(usize) -> bool| -> Vec<Origin> {
            let meant = columns
                .iter()
                .enumerate()
                .filter(|(at, _)| has_star || is_meant(*at));
            let own = meant.flat_map(
                |(_, Output::Column { origins, .. } | Output::Star { origins })| origins.clone(),
            );
            let any_column =
                self.star_tables
                    .iter()
                    .filter(|_| has_star)
                    .map(|table| Origin::Source {
                        table: Some(table.clone()),
                        path: Vec::new(),
                    });
            let unfollowed = self.unfollowed.columns.iter().filter(|_| has_star);
            let named = unfollowed.map(|name| Origin::Called(name.as_str().into()));
            own.chain(any_column).chain(named).collect()
        };
        let header = origins_of(&|at| across.is_none_or(|across| across == at));
        let origins = origins_of(&|at| match chosen.get(2) {
            Some(&Some(cells)) => at == cells,
            _ => Some(at) != down && Some(at) != across,
        });
        let first = match down.and_then(|at| columns.get(at)) {
            Some(Output::Column { header, origins }) => Some(Output::Column {
                header: header.clone(),
                origins: origins.clone(),
            }),
            _ => None,
        };
        self.pivoted.extend(header);
        self.results.push(
            first
                .into_iter()
                .chain([Output::Star { origins }])
                .collect(),
        );
    }
}
