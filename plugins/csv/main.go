// The csv plugin describes, filters and summarises CSV files as spreadsheets save them.
package main

import "corral"

func init() {
	corral.Describe(corral.Plugin{
		Name: "csv", Version: "0.1.0", Summary: "Describes, filters and summarises CSV files.",
		Permissions: []corral.Permission{{Kind: corral.Read, Reason: "To read the CSV files that you ask about."}},
	})
	tool := func(name, description string) corral.Tool {
		return corral.Tool{
			Name: name, Description: description,
			ReadOnly: true, OpenWorld: new(false), Needs: []corral.Grant{corral.Read},
		}
	}
	corral.AddTool(tool("describe_file", "Give a CSV file's format, row count and columns, with examples. Use it first."), describe)
	corral.AddTool(tool("filter_rows", "Give a page of the rows of a CSV file that meet some conditions."), filter)
	corral.AddTool(tool("summarise_rows", "Count the rows of a CSV file, and total a column of numbers, overall or by group."), summarise)
}

func main() {}
