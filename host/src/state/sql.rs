//! The little of SQL that both databases are spoken to in, so that each query is written once.

use anyhow::{Result, bail};

#[derive(Clone, Copy)]
pub enum Param<'a> {
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// Text comes back as its bytes.
#[derive(Debug)]
pub enum Cell {
    Null,
    Int(i64),
    Bytes(Vec<u8>),
}

/// Its cells are taken in order.
pub struct Row(pub std::vec::IntoIter<Cell>);

impl Row {
    pub fn int(&mut self) -> Result<i64> {
        let Some(Cell::Int(number)) = self.0.next() else {
            bail!("the database holds something else in place of a number")
        };
        Ok(number)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let Some(Cell::Bytes(bytes)) = self.0.next() else {
            bail!("the database holds something else in place of bytes")
        };
        Ok(bytes)
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8(self.bytes()?)?)
    }
}

pub trait Transaction {
    /// Parameters are `$1`, `$2` and so on, and first appear in that order.
    fn query(&self, sql: &'static str, params: &[Param<'_>]) -> Result<Vec<Row>>;

    /// One statement with each list of parameters in turn, and the first row that each gives.
    fn each(&self, sql: &'static str, lists: &[Vec<Param<'_>>]) -> Result<Vec<Option<Row>>> {
        lists.iter().map(|params| self.first(sql, params)).collect()
    }

    fn first(&self, sql: &'static str, params: &[Param<'_>]) -> Result<Option<Row>> {
        Ok(self.query(sql, params)?.into_iter().next())
    }

    fn number(&self, sql: &'static str, params: &[Param<'_>]) -> Result<Option<i64>> {
        self.first(sql, params)?.map(|mut row| row.int()).transpose()
    }
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// It sees one moment.
    Read,
    /// It runs alone among the writers of this subject.
    Write(&'a str),
}
