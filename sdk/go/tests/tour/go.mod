module tour

go 1.26

require corral v0.0.0

replace corral => ./.corral/sdk
